# The environment record: every choice, why, and what would make it stale.
# docs/reference.md describes the format. Fields may be added; none may change its meaning.
include_guard(GLOBAL)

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
    _opbuilder_json_object(
      file
      "path=${path}"
      "mtime=${CMAKE_MATCH_1}"
      "size:JSON=${CMAKE_MATCH_2}"
    )
    _opbuilder_json_append(files "${file}")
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

# Splits <problem> into what was found, and the command on its Fix: line or "".
function(_opbuilder_split_problem out_message out_fix problem)
  set(fix "")
  if(problem MATCHES "^(.*)\nFix: ([^\n]*)")
    set(problem "${CMAKE_MATCH_1}")
    set(fix "${CMAKE_MATCH_2}")
  endif()
  set(${out_message} "${problem}" PARENT_SCOPE)
  set(${out_fix} "${fix}" PARENT_SCOPE)
endfunction()

# Records something that is amiss, once, and prints nothing. <severity> is error (it stops some
# builds), warning or note. <subject> is a word that a reader can look it up by, or "".
function(_opbuilder_record_finding severity subject problem)
  _opbuilder_first_time(first "finding ${problem}")
  if(first)
    _opbuilder_split_problem(message fix "${problem}")
    _opbuilder_json_object(
      json
      "severity=${severity}"
      "subject=${subject}"
      "message=${message}"
      "fix=${fix}"
    )
    _opbuilder_get(findings GLOBAL PROPERTY _opbuilder_findings)
    _opbuilder_json_append(findings "${json}")
    set_property(GLOBAL PROPERTY _opbuilder_findings "${findings}")
  endif()
endfunction()

# Writes what is known so far. <problem> is the refusal, or "".
function(_opbuilder_write_record problem)
  if(NOT problem STREQUAL "")
    _opbuilder_split_problem(message fix "${problem}")
    _opbuilder_json_object(problem "message=${message}" "fix=${fix}")
  endif()
  _opbuilder_get(findings GLOBAL PROPERTY _opbuilder_findings)
  _opbuilder_get(notes GLOBAL PROPERTY _opbuilder_notes)
  _opbuilder_record_inputs(inputs)
  _opbuilder_json_object(
    record
    "problem:JSON=${problem}"
    "notes:JSON=[${notes}]"
    "findings:JSON=[${findings}]"
    "depends:JSON=${inputs}"
  )
  set(
    names
    python
    torch
    backend
    toolkit
    cxx_compiler
    host_compiler
    architectures
    gpus
    jobs
    modules
  )
  if(_OPBUILDER_SURVEY)
    list(APPEND names _survey)
  endif()
  foreach(name IN LISTS names)
    _opbuilder_get(section GLOBAL PROPERTY _opbuilder_record.${name})
    if("${section}" STREQUAL "")
      set(section null)
    endif()
    string(JSON record SET "${record}" ${name} "${section}")
  endforeach()
  string(JSON record SET "${record}" format 1)

  _opbuilder_record_path(path)
  _opbuilder_work_dir(work)
  file(WRITE "${work}/record" "${record}\n")
  file(RENAME "${work}/record" "${path}")
endfunction()
