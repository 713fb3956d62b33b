# Turns the probe's report into the group `torch`, or into the reason why there is none.
include_guard(GLOBAL)

function(_opbuilder_no_torch_problem out)
  _opbuilder_load(python)
  _opbuilder_candidate_table(table "${python_rows}")
  set(other "configure with -DPython3_EXECUTABLE=<an environment>/bin/python")
  if(_OPBUILDER_SURVEY)
    set(other "add --python <an environment>/bin/python")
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
  _opbuilder_load(python torch)
  if(torch_known)
    return()
  elseif(python_state STREQUAL "broken")
    _opbuilder_broken_torch_problem(${out_problem})
    return(PROPAGATE ${out_problem})
  elseif(NOT python_state STREQUAL "ok")
    _opbuilder_no_torch_problem(${out_problem})
    return(PROPAGATE ${out_problem})
  endif()

  string(JSON facts GET "${python_report}" torch)
  _opbuilder_json_read(torch "${facts}")
  set(found "${python_executable} has torch ${torch_version}")
  if(torch_version VERSION_LESS 2.1)
    _opbuilder_pip_install(fix --upgrade "torch>=2.1")
    set(${out_problem} "${found}, and 2.1 or later is needed.\nFix: ${fix}" PARENT_SCOPE)
    return()
  endif()
  foreach(part IN ITEMS "${torch_header_dir}/ATen/ATen.h" "${torch_root}/lib/libc10.so")
    if(NOT EXISTS "${part}" AND NOT EXISTS "${torch_root}/lib/libc10.dylib")
      cmake_path(GET part FILENAME part)
      _opbuilder_reinstall_torch(fix)
      set(${out_problem} "${found}, but its ${part} is missing.\nFix: ${fix}" PARENT_SCOPE)
      return()
    endif()
  endforeach()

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
  _opbuilder_save(torch stamp ${torch_fields})
  set(_OPBUILDER_PYTHON "${python_executable}" CACHE INTERNAL "")

  cmake_path(CONVERT "${torch_libraries}" TO_CMAKE_PATH_LIST libraries)
  _opbuilder_json_object(
    json
    "version=${torch_version}"
    "root=${torch_root}"
    "cuda=${torch_cuda}"
    "cxx_standard:JSON=${torch_cxx_standard}"
    "cxx11_abi:BOOL=${torch_cxx11_abi}"
    "libstdcxx=${torch_libstdcxx}"
    "openmp=${torch_openmp}"
    "libraries:LIST=${libraries}"
  )
  _opbuilder_record_section(torch "${json}")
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
  set(paths "${python_site_packages}" "${python_prefix}/conda-meta/history")
  if(torch_known)
    list(APPEND paths "${torch_root}/version.py")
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
  if(python_state MATCHES "^(ok|broken)$")
    _opbuilder_find_torch(${out_problem})
    return(PROPAGATE ${out_problem})
  endif()
endfunction()
