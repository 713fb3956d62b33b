# Makes choices hold for the rest of the run, and tells the user of them.
_opbuilder_include(base/inputs base/links base/state base/struct choose/choose enable/editable
  explain/candidates explain/explain explain/libraries explain/sections explain/settings
  probe/ccbin probe/conda probe/headers
)

# As _opbuilder_choose(), and commits what it returns.
function(_opbuilder_decide prefix)
  _opbuilder_borrow_build_tree()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "")
  _opbuilder_choose(${prefix} ${arg_UNPARSED_ARGUMENTS})
  _opbuilder_report_probes()
  foreach(choice IN LISTS ${prefix}_choices)
    _opbuilder_commit("${choice}")
  endforeach()

  _opbuilder_get(names GLOBAL PROPERTY _opbuilder_lasting_variables)
  list(REMOVE_DUPLICATES names)
  foreach(name IN LISTS names)
    _opbuilder_lasting_env(value ${name})
    set(_OPBUILDER_SAW_${name} "${value}" CACHE INTERNAL "")
  endforeach()
  return(PROPAGATE ${prefix}_problem ${prefix}_device ${prefix}_device_problem)
endfunction()

# The only writer of choices. One that failed goes into the record, and is not kept.
function(_opbuilder_commit choice)
  foreach(
    key
    IN
    ITEMS subject problem winner first_notes notes
  )
    _opbuilder_field(${key} "${choice}" ${key})
  endforeach()
  if(problem STREQUAL "")
    # What is stored is loaded often, and its candidates are only for the record.
    string(REGEX REPLACE "&candidates=[^&]*" "" kept "${choice}")
    _opbuilder_store(${subject} "${kept}")
  elseif(subject STREQUAL "host")
    # One that was chosen earlier was for another nvcc.
    _opbuilder_store(host "")
  endif()

  _opbuilder_report_notes(${first_notes})
  _opbuilder_describe_candidates(described "${choice}")
  _opbuilder_record_choice("${choice}" "${described}")
  if(NOT winner STREQUAL "" AND subject STREQUAL "toolkit")
    _opbuilder_note_passed_over("${described}" "^(env:|path$)")
  elseif(NOT winner STREQUAL "" AND NOT subject STREQUAL "python")
    _opbuilder_note_passed_over("${described}" "^(env:|cxx$)")
  endif()
  _opbuilder_report_notes(${notes})

  if(subject STREQUAL "host")
    # From this process and its children. Its launcher does the same at build time.
    _opbuilder_env(ignored CUDAHOSTCXX)
    unset(ENV{CUDAHOSTCXX})
    _opbuilder_variables_without_ccbin(variables)
    _opbuilder_export_variables("${variables}")
  endif()
  if(NOT problem STREQUAL "")
    return()
  elseif(subject STREQUAL "torch")
    _opbuilder_commit_torch()
  elseif(subject STREQUAL "toolkit")
    _opbuilder_commit_toolkit()
  elseif(subject STREQUAL "cxx")
    _opbuilder_load_only(cxx path)
    _opbuilder_warn_of_compilers_rpath("${cxx_path}")
  endif()
endfunction()

function(_opbuilder_commit_torch)
  _opbuilder_load_only(python executable)
  set(_OPBUILDER_PYTHON "${python_executable}" CACHE INTERNAL "")
  _opbuilder_audit_torch()
  _opbuilder_load_only(torch pybind11_dirs)
  if(torch_pybind11_dirs STREQUAL "")
    _opbuilder_find_torch_headers()
    _opbuilder_load_only(headers folder)
    _opbuilder_explain(why "&code=no_pybind11")
    _opbuilder_refuse_header("${headers_folder}" pybind11/pybind11.h "${why_whole}")
  endif()
endfunction()

# Each of its `refusals` is a problem, with the `headers` that are to stop a compile with it.
function(_opbuilder_commit_toolkit)
  _opbuilder_load_only(toolkit root cache_entry refusals includes)
  set(${toolkit_cache_entry} "${toolkit_root}" CACHE INTERNAL "")
  list(GET toolkit_includes 0 folder)
  foreach(refusal IN LISTS toolkit_refusals)
    _opbuilder_explain(why "${refusal}")
    _opbuilder_field(headers "${refusal}" headers)
    foreach(header IN LISTS headers)
      string(REPLACE "<header>" "${header}" text "${why_whole}")
      _opbuilder_refuse_header("${folder}" ${header} "${text}")
    endforeach()
  endforeach()
endfunction()

# Sets an environment variable for each field of the struct <variables>.
function(_opbuilder_export_variables variables)
  _opbuilder_keys(names "${variables}")
  foreach(name IN LISTS names)
    _opbuilder_field(value "${variables}" ${name})
    set(ENV{${name}} "${value}")
  endforeach()
endfunction()

# Makes the build tool rerun CMake when a package is installed or removed.
function(_opbuilder_watch_environment)
  _opbuilder_first_time(first "watch environment")
  if(NOT first OR CMAKE_SCRIPT_MODE_FILE)
    return()
  endif()
  _opbuilder_load_only(python site_packages)
  _opbuilder_load_only(torch root)
  _opbuilder_conda_prefix(conda)
  set(paths "${python_site_packages}" "${conda}/conda-meta/history")
  if(torch_known)
    list(APPEND paths "${torch_root}/version.py" "${torch_root}/build-version")
  endif()
  foreach(path IN LISTS paths)
    if(EXISTS "${path}")
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
    endif()
  endforeach()
endfunction()
