# Chooses the interpreter.
include_guard(GLOBAL)

# Sets <out> to the variable that names an interpreter and its value, or to "".
function(_opbuilder_named_interpreter out)
  set(${out} "" PARENT_SCOPE)
  foreach(name IN ITEMS Python3_EXECUTABLE Python_EXECUTABLE PYTHON_EXECUTABLE)
    if(NOT "${${name}}" MATCHES "^$|NOTFOUND$")
      set(${out} ${name} "${${name}}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Sets <out> to pairs <origin> <interpreter>, in order of preference.
function(_opbuilder_interpreter_candidates out)
  _opbuilder_named_interpreter(named)
  if(NOT named STREQUAL "")
    set(${out} "${named}" PARENT_SCOPE)
    return()
  endif()
  # The build tool reruns CMake from whatever shell it is in.
  if(EXISTS "$CACHE{_OPBUILDER_PYTHON}")
    set(${out} "an earlier run" "$CACHE{_OPBUILDER_PYTHON}" PARENT_SCOPE)
    return()
  endif()

  set(candidates "")
  foreach(name IN ITEMS VIRTUAL_ENV CONDA_PREFIX)
    _opbuilder_env(prefix ${name})
    if(NOT prefix STREQUAL "")
      _opbuilder_forward_slashes(prefix "${prefix}")
      _opbuilder_system_fact(names interpreters)
      _opbuilder_glob(found "${prefix}" ${names})
      if(NOT found STREQUAL "")
        list(GET found 0 found)
        list(APPEND candidates ${name} "${found}")
      endif()
    endif()
  endforeach()
  foreach(name IN ITEMS python3 python)
    _opbuilder_locate_program(found ${name})
    if(NOT found STREQUAL "")
      list(APPEND candidates PATH "${found}")
    endif()
  endforeach()
  cmake_path(GET CMAKE_COMMAND PARENT_PATH folder)
  set(neighbour "${folder}/python3")
  if(CMAKE_HOST_WIN32)
    # In a venv's Scripts, or in conda's Library/bin.
    string(REGEX REPLACE "/Library/bin$" "" folder "${folder}")
    set(neighbour "${folder}/python.exe")
  endif()
  if(EXISTS "${neighbour}")
    list(APPEND candidates "beside cmake" "${neighbour}")
  endif()
  set(${out} "${candidates}" PARENT_SCOPE)
endfunction()

# Turns a candidate into a path that means the same interpreter in every folder and shell.
function(_opbuilder_resolve_interpreter out candidate)
  _opbuilder_locate_program(path "${candidate}")
  if(path MATCHES "/shims/[^/]+$")
    _opbuilder_time_limit(seconds QUESTION)
    execute_process(
      COMMAND "${path}" -S -c "import sys; sys.stdout.write(sys.executable)"
      WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
      TIMEOUT ${seconds}
      OUTPUT_VARIABLE real
      ERROR_QUIET
    )
    if(EXISTS "${real}")
      set(path "${real}")
    endif()
  endif()
  set(${out} "${path}" PARENT_SCOPE)
endfunction()

# Sets the caller's python_* variables for a build with no interpreter.
macro(_opbuilder_describe_no_python)
  set(
    python_fields
    prefix
    prefixes
    machine
    origin
    version
    glibc
    installer
    include_dir
  )
  list(APPEND python_fields site_packages wheel_roots wheels odd_wheels)
  foreach(field IN LISTS python_fields)
    set(python_${field} "")
  endforeach()
  if(python_state STREQUAL "none")
    # The CUDA modules work without any Python, from the active environment.
    _opbuilder_env(python_prefix CONDA_PREFIX)
    cmake_path(CONVERT "${python_prefix}" TO_CMAKE_PATH_LIST python_prefix)
    if(NOT unasked STREQUAL "")
      set(python_prefix "${unasked}")
    endif()
  elseif(IS_DIRECTORY "${libtorch_root}/conda-meta")
    set(python_prefix "${libtorch_root}")
  elseif(IS_DIRECTORY "${libtorch_root}/../nvidia")
    # It came as a wheel, and so did its CUDA.
    cmake_path(REPLACE_FILENAME libtorch_root nvidia OUTPUT_VARIABLE python_wheel_roots)
  endif()
  set(python_prefixes "${python_prefix}")
endmacro()

# Fills the group `python` from the first candidate that has a torch, else the first that runs.
# python_state is "ok", "broken" (torch does not import), "absent" (no torch), "none", or
# "libtorch" (the build uses one, and no interpreter).
function(_opbuilder_find_interpreter)
  _opbuilder_borrow_build_tree()
  _opbuilder_load(python)
  if(python_known)
    return()
  endif()

  _opbuilder_locate_libtorch()
  _opbuilder_load(libtorch)
  set(candidates "")
  if(NOT libtorch_first)
    _opbuilder_interpreter_candidates(candidates)
  endif()
  set(python_state none)
  set(python_executable "")
  set(python_report "")
  set(python_output "")
  set(python_status "")
  set(python_rows "")
  set(tried "")
  set(unasked "")
  _opbuilder_is_foreign_system(foreign)
  while(NOT candidates STREQUAL "" AND python_state MATCHES "none|absent")
    list(POP_FRONT candidates origin candidate)
    _opbuilder_resolve_interpreter(path "${candidate}")
    if(path STREQUAL "")
      _opbuilder_why_absent(verdict "${candidate}")
      _opbuilder_add_candidate(python_rows "${candidate}" "" "${origin}" "${verdict}")
      continue()
    endif()
    if(foreign AND origin MATCHES "^(PATH|beside cmake)$" AND NOT path MATCHES "\\.exe$")
      # This system's own Python says nothing of the other's environment.
      continue()
    endif()
    # Two venvs link to one binary, so the folder tells them apart.
    cmake_path(GET path PARENT_PATH folder)
    file(REAL_PATH "${path}" real)
    if("${folder}|${real}" IN_LIST tried)
      continue()
    endif()
    list(APPEND tried "${folder}|${real}")

    _opbuilder_run_probe(report output status "${path}")
    if(report STREQUAL "" AND foreign AND unasked STREQUAL "" AND path MATCHES "\\.exe$")
      # It cannot run here, but its place still tells its environment.
      string(REGEX REPLACE "(/Scripts)?/[^/]*$" "" unasked "${path}")
    endif()
    if(report STREQUAL "")
      _opbuilder_first_error(output "${output}")
      if(NOT status STREQUAL "0")
        string(STRIP "${output} (${status})" output)
      endif()
      set(verdict "is not a working Python 3.10 or later: ${output}")
      _opbuilder_add_candidate(python_rows "${path}" "" "${origin}" "${verdict}")
      continue()
    endif()
    string(JSON state GET "${report}" state)
    string(JSON version GET "${report}" python version)
    set(verdict "")
    if(state STREQUAL "absent")
      set(verdict "has no torch")
    endif()
    _opbuilder_add_candidate(python_rows "${path}" "Python ${version}" "${origin}" "${verdict}")
    if(python_state STREQUAL "none" OR NOT state STREQUAL "absent")
      set(python_state ${state})
      set(python_executable "${path}")
      set(python_origin "${origin}")
      set(python_report "${report}")
      set(python_output "${output}")
      set(python_status "${status}")
    endif()
  endwhile()

  if(python_state MATCHES "none|absent" AND NOT libtorch_origin STREQUAL "")
    set(python_state libtorch)
    set(python_executable "")
  endif()
  if(python_state MATCHES "none|libtorch")
    _opbuilder_describe_no_python()
  else()
    string(JSON facts GET "${python_report}" python)
    _opbuilder_json_read(python "${facts}")
    _opbuilder_report_inputs(inputs "${python_report}")
    _opbuilder_depend_on("${python_executable}" ${inputs})
  endif()
  _opbuilder_save(
    python
    state
    executable
    origin
    report
    output
    status
    rows
    ${python_fields}
  )

  _opbuilder_json_object(
    json
    "executable=${python_executable}"
    "version=${python_version}"
    "prefix=${python_prefix}"
    "candidates:JSON=[${python_rows}]"
  )
  _opbuilder_record_section(python "${json}")
endfunction()

function(_opbuilder_is_free_threaded out)
  _opbuilder_load_only(python module_suffix)
  set(${out} FALSE PARENT_SCOPE)
  if(python_module_suffix MATCHES "\\.cp(ython-)?[0-9]+t")
    set(${out} TRUE PARENT_SCOPE)
  endif()
endfunction()
