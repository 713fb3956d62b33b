# The environment record: every choice, why, and what would make it stale.
# docs/reference/record.md describes the format. Fields may be added; none may change its meaning.
_opbuilder_include(base/files base/inputs base/json base/state)

function(_opbuilder_record_path out)
  set(${out} "${CMAKE_BINARY_DIR}/opbuilder-environment.json" PARENT_SCOPE)
endfunction()

# Sets a top-level member of the record.
function(_opbuilder_record_section name json)
  set_property(GLOBAL PROPERTY _opbuilder_record.${name} "${json}")
endfunction()

function(_opbuilder_record_inputs out)
  _opbuilder_get(paths GLOBAL PROPERTY _opbuilder_files)
  list(REMOVE_DUPLICATES paths)
  set(files "")
  foreach(path IN LISTS paths)
    _opbuilder_stamp(stamp "${path}")
    string(REGEX MATCH "\\|([0-9.]*)\\|([0-9]*)\n$" ignored "${stamp}")
    set(state "\"mtime\":\"${CMAKE_MATCH_1}\",\"size\":${CMAKE_MATCH_2}}")
    string(REGEX REPLACE ":(\"\")?([,}])" ":null\\2" state "${state}")
    _opbuilder_json_string(path "${path}")
    _opbuilder_json_append(files "{\"path\":${path},${state}")
  endforeach()

  _opbuilder_get(names GLOBAL PROPERTY _opbuilder_variables)
  set(variables "")
  foreach(name IN LISTS names)
    _opbuilder_env(value ${name})
    _opbuilder_json_string(value "${value}")
    _opbuilder_json_append(variables "\"${name}\":${value}")
  endforeach()
  set(${out} "{\"files\":[${files}],\"variables\":{${variables}}}" PARENT_SCOPE)
endfunction()

# Writes what is known so far. The text and the fix of a refusal may follow.
function(_opbuilder_write_record)
  set(problem "")
  if(ARGC GREATER 0 AND NOT ARGV0 STREQUAL "")
    _opbuilder_json_object(problem "message=${ARGV0}" "fix=${ARGV1}")
  endif()
  _opbuilder_load(gpus)
  _opbuilder_load_only(driver cuda)
  if(gpus_known)
    list(TRANSFORM gpus_found REPLACE "^([0-9]+)([0-9])$" "\\1.\\2")
    _opbuilder_json_object(json "capabilities:LIST=${gpus_found}" driver_cuda=${driver_cuda})
    _opbuilder_record_section(gpus "${json}")
  endif()
  _opbuilder_record_inputs(inputs)
  _opbuilder_json_object(record "problem:JSON=${problem}" "depends:JSON=${inputs}")
  string(REGEX REPLACE "}$" "" record "${record}")
  set(
    names
    python
    torch
    backend
    toolkit
    cxx_compiler
    host_compiler
    sycl_compiler
    architectures
    gpus
    jobs
    modules
  )
  foreach(name IN LISTS names ITEMS notes findings)
    _opbuilder_get(section GLOBAL PROPERTY _opbuilder_record.${name})
    if(name MATCHES "^(notes|findings)$" OR (name STREQUAL "modules" AND section))
      set(section "[${section}]")
    elseif(section STREQUAL "")
      set(section null)
    endif()
    string(APPEND record ",\"${name}\":${section}")
  endforeach()
  string(JSON record SET "${record}}" format 1)

  _opbuilder_record_path(path)
  _opbuilder_work_dir(work)
  file(WRITE "${work}/record" "${record}\n")
  file(RENAME "${work}/record" "${path}")
endfunction()
