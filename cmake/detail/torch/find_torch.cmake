# Turns the probe's report into the group `torch`, or into the reason why there is none.
include_guard(GLOBAL)

function(_opbuilder_no_torch_problem out)
  _opbuilder_load(python)
  _opbuilder_candidate_table(table "${python_rows}")
  _opbuilder_system_fact(names interpreters)
  list(GET names -1 name)
  set(other "configure with -DPython3_EXECUTABLE=<an environment>/${name}")
  if(_OPBUILDER_SURVEY)
    set(other "add --python <an environment>/${name}")
  endif()
  if(python_state STREQUAL "none")
    set(${out} "no Python with torch was found.${table}\nFix: ${other}" PARENT_SCOPE)
    return()
  endif()
  if(IS_DIRECTORY "${python_prefix}/conda-meta")
    _opbuilder_conda_install(fix pytorch)
  elseif(python_installer STREQUAL "system")
    # pip refuses to install into this interpreter.
    _opbuilder_shell_join(fix "${python_executable}" -m venv .venv)
    string(APPEND fix " && . .venv/bin/activate && pip install torch")
  else()
    _opbuilder_pip_install(fix torch)
  endif()
  _opbuilder_is_isolated(isolated)
  if(isolated)
    string(
      APPEND table
      "\nThis build is isolated, so it does not see the torch that you have installed."
    )
    _opbuilder_no_isolation_command(fix)
  endif()
  set(
    ${out}
    "no torch was found, and torch 2.1 or later is needed.${table}
For another interpreter, ${other}
Fix: ${fix}"
    PARENT_SCOPE
  )
endfunction()

# Fills the group `torch`, or sets <out_problem>.
function(_opbuilder_find_torch out_problem)
  set(${out_problem} "" PARENT_SCOPE)
  _opbuilder_find_interpreter()
  _opbuilder_load(python torch libtorch)
  if(torch_known)
    return()
  elseif(python_state STREQUAL "libtorch")
    if(NOT libtorch_problem STREQUAL "")
      set(${out_problem} "${libtorch_problem}" PARENT_SCOPE)
      return()
    endif()
    _opbuilder_libtorch_facts(facts "${libtorch_root}")
  elseif(python_state STREQUAL "broken")
    _opbuilder_broken_torch_problem(${out_problem})
    return(PROPAGATE ${out_problem})
  elseif(NOT python_state STREQUAL "ok")
    _opbuilder_no_torch_problem(${out_problem})
    return(PROPAGATE ${out_problem})
  else()
    string(JSON facts GET "${python_report}" torch)
  endif()

  _opbuilder_json_read(torch "${facts}")
  set(torch_home "${python_executable}")
  set(torch_origin "${python_origin}")
  if(python_state STREQUAL "libtorch")
    set(torch_home "${torch_root}")
    set(torch_origin "${libtorch_origin}")
    _opbuilder_depend_on(${torch_depends})
  else()
    cmake_path(CONVERT "${torch_libraries}" TO_CMAKE_PATH_LIST torch_libraries)
  endif()
  _opbuilder_check_torch(problem)
  if(NOT problem STREQUAL "")
    set(${out_problem} "${problem}" PARENT_SCOPE)
    return()
  endif()

  # GCC 10 takes -std=c++20, but reports a __cplusplus that torch's headers refuse.
  if(torch_cxx_standard GREATER_EQUAL 20 AND NOT torch_min_gcc GREATER 11)
    set(torch_min_gcc 11)
  elseif(torch_min_gcc STREQUAL "")
    set(torch_min_gcc 9)
  endif()
  if(torch_min_clang STREQUAL "")
    set(torch_min_clang 9)
  endif()
  _opbuilder_stamp(torch_stamp ${torch_depends} "${python_executable}")
  _opbuilder_save(torch stamp home origin ${torch_fields})
  _opbuilder_identify_backend(${out_problem})
  if(NOT ${out_problem} STREQUAL "")
    _opbuilder_forget(torch)
    return(PROPAGATE ${out_problem})
  endif()
  set(_OPBUILDER_PYTHON "${python_executable}" CACHE INTERNAL "")

  _opbuilder_json_object(
    json
    "version=${torch_version}"
    "root=${torch_root}"
    "cuda=${torch_cuda}"
    "hip=${torch_hip}"
    "cxx_standard:JSON=${torch_cxx_standard}"
    "cxx11_abi:BOOL=${torch_cxx11_abi}"
    "libstdcxx=${torch_libstdcxx}"
    "openmp=${torch_openmp}"
    "libraries:LIST=${torch_libraries}"
    "found_through=${torch_origin}"
  )
  _opbuilder_record_section(torch "${json}")
  _opbuilder_note_unused_libtorch()
  _opbuilder_warn_of_missing_libraries()
  _opbuilder_audit_shadows()
  _opbuilder_audit_wheels()
endfunction()

# Makes the build tool rerun CMake when a package is installed or removed.
function(_opbuilder_watch_environment)
  _opbuilder_first_time(first "watch environment")
  if(NOT first OR CMAKE_SCRIPT_MODE_FILE)
    return()
  endif()
  _opbuilder_load(python torch)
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

# For the modules that work without torch: only a torch that is there and unusable is a problem.
function(_opbuilder_find_torch_if_any out_problem)
  set(${out_problem} "" PARENT_SCOPE)
  _opbuilder_find_interpreter()
  _opbuilder_load(python)
  if(python_state MATCHES "^(ok|broken|libtorch)$")
    _opbuilder_find_torch(${out_problem})
    return(PROPAGATE ${out_problem})
  endif()
endfunction()
