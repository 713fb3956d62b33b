# Looks at the environment as a configure run would, and writes the record in the folder OUTPUT.
# The commands of `opbuilder` read it. Unlike a configure run, it lists candidates after the winner.
#
# Also takes Python3_EXECUTABLE, and SCOPE: torch (with the GPUs), toolkit (whatever the torch) or all.
cmake_minimum_required(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../all.cmake")
set(CMAKE_BINARY_DIR "${OUTPUT}")
set(_opbuilder_quiet TRUE)
# A search goes on past its winner until it has seen this many.
set(_OPBUILDER_SURVEY 20)
if(NOT SCOPE STREQUAL "all")
  # These commands are about the interpreter.
  set(CMAKE_DISABLE_FIND_PACKAGE_Torch TRUE)
endif()

# One of our toolchain files says which machine the build is for. Another's may not run in a script.
_opbuilder_own_path(toolchains toolchains)
file(REAL_PATH "${toolchains}" toolchains)
_opbuilder_env(toolchain CMAKE_TOOLCHAIN_FILE)
if(SCOPE STREQUAL "all" AND IS_ABSOLUTE "${toolchain}" AND EXISTS "${toolchain}")
  file(REAL_PATH "${toolchain}" toolchain)
  cmake_path(IS_PREFIX toolchains "${toolchain}" ours)
  if(ours)
    include("${toolchain}")
  endif()
endif()

# <subject> is what it blocks: cuda, extensions or jit.
function(error subject problem)
  if(NOT problem STREQUAL "")
    set_property(GLOBAL APPEND PROPERTY blocked ${subject})
    _opbuilder_record_finding(error ${subject} "${problem}")
  endif()
endfunction()

# What a build would meet only with its first extension.
function(survey_headers)
  _opbuilder_find_torch_headers()
  _opbuilder_load(torch headers)
  _opbuilder_python_include_dirs(dirs)
  if(dirs STREQUAL "")
    _opbuilder_no_python_h_problem(problem)
    error(extensions "${problem}")
  endif()
  if(torch_pybind11_dirs STREQUAL "")
    _opbuilder_pybind11_fix(fix)
    error(extensions "this torch came without the pybind11 headers.\nFix: ${fix}")
  elseif(NOT headers_pybind11_warning STREQUAL "")
    _opbuilder_record_finding(warning pybind11 "${headers_pybind11_warning}")
  endif()
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    # Adam and the all-reduce need ISAS.
    set_property(GLOBAL APPEND PROPERTY blocked kernels)
  endif()
  _opbuilder_load(cxx)
  if(cxx_known)
    _opbuilder_openmp_flag(ignored "${cxx_id}")
  endif()
endfunction()

# Builds a library with the user's flags, and loads it from the cache, as the JIT loader would.
function(survey_loading)
  _opbuilder_load(python cxx)
  _opbuilder_target_system(system)
  if(NOT cxx_known OR CMAKE_CROSSCOMPILING OR system STREQUAL "windows")
    return()
  endif()
  set(given "")
  foreach(name IN ITEMS CXXFLAGS LDFLAGS)
    _opbuilder_env(value ${name})
    separate_arguments(${name} UNIX_COMMAND "${value}")
    if(NOT value STREQUAL "")
      list(APPEND given ${name})
    endif()
  endforeach()
  list(JOIN given " " given)

  _opbuilder_work_dir(work)
  file(
    WRITE "${work}/sample.cpp"
    "int first(int* values);\nint first(int* values) { return *values; }\n"
  )
  set(
    command
    "${cxx_path}"
    ${CXXFLAGS}
    -fPIC
    -shared
    sample.cpp
  )
  _opbuilder_work(made ${command} ${LDFLAGS} -o sample.so)
  if(NOT made_status STREQUAL "0")
    _opbuilder_first_error(reason "${made_output}\n(${made_status})")
    set(fix "unset ${given}")
    if(given STREQUAL "")
      set(fix "mend what that message names")
    endif()
    error(extensions "${cxx_path} cannot build a library: ${reason}\nFix: ${fix}")
    return()
  endif()

  _opbuilder_cache_root(cache)
  _opbuilder_runtime_command(script attempt)
  _opbuilder_work(
    tried
    "${python_executable}"
    -B
    ${script}
    --copy
    "--cache=${cache}"
    sample.so
  )
  if(NOT tried_output MATCHES "\n({[^\n]*})\n*$")
    _opbuilder_one_line(reason "${tried_output} (${tried_status})")
    error(jit "a new library could not be loaded: ${reason}")
    return()
  endif()
  _opbuilder_json_read(outcome "${CMAKE_MATCH_1}")
  if(outcome_cause MATCHES "noexec")
    error(jit "what is built just in time will not load: ${outcome_cause}\nFix: ${outcome_fix}")
  elseif(NOT outcome_symptom STREQUAL "")
    if(NOT given STREQUAL "")
      set(outcome_fix "unset ${given}")
    endif()
    error(
      extensions
      "a library that is built here does not load: ${outcome_cause}\n${outcome_symptom}\nFix: ${outcome_fix}"
    )
  endif()
endfunction()

# The choice of a host compiler leaves these flags out, and a build adds them.
function(survey_cuda_flags)
  _opbuilder_load(host backend)
  _opbuilder_env(flags CUDAFLAGS)
  if(host_known AND backend_name STREQUAL "nvcc" AND NOT flags STREQUAL "")
    separate_arguments(flags NATIVE_COMMAND "${flags}")
    _opbuilder_trial_nvcc(reason "${host_path}" BASIC ${host_nvcc_flags} ${flags})
    if(NOT reason STREQUAL "")
      error(cuda "nvcc fails with CUDAFLAGS: ${reason}\nFix: unset CUDAFLAGS")
    endif()
  endif()
endfunction()

function(survey_cuda)
  _opbuilder_choose_cuda(problem)
  _opbuilder_load(toolkit)
  if(toolkit_known AND toolkit_missing_common)
    _opbuilder_do(complete_command fix ${toolkit_missing_common})
    list(JOIN toolkit_missing_common ", " names)
    set(
      text
      "CUDA ${toolkit_version} here lacks ${names}. Code that includes one will not compile."
    )
    _opbuilder_record_finding(warning components "${text}\nFix: ${fix}")
  endif()
  _opbuilder_load(host backend)
  if(toolkit_known AND (host_known OR "nvcc" IN_LIST backend_ways))
    _opbuilder_choose_architectures(ignored)
    _opbuilder_load(archs)
    _opbuilder_do(check_gpu_fit ${archs_pairs})
    error(cuda "${archs_problem}")
  endif()
  error(cuda "${problem}")
  survey_cuda_flags()
endfunction()

# What only our own commands read, such as how to spell a fix for this environment.
function(record_private_section)
  _opbuilder_load(python)
  _opbuilder_pip_install(pip)
  set(conda "")
  if(IS_DIRECTORY "${python_prefix}/conda-meta")
    _opbuilder_conda_install(conda)
  endif()
  _opbuilder_get(blocked GLOBAL PROPERTY blocked)
  _opbuilder_time_limit(seconds WORK)
  _opbuilder_json_object(
    json
    "pip=${pip}"
    "conda=${conda}"
    "blocked:LIST=${blocked}"
    "seconds:JSON=${seconds}"
  )
  _opbuilder_record_section(_survey "${json}")
endfunction()

if(SCOPE STREQUAL "toolkit")
  _opbuilder_find_interpreter()
  _opbuilder_find_toolkit(problem REQUIRE nvcc)
else()
  _opbuilder_find_torch(problem)
  _opbuilder_load(torch)
  if(SCOPE STREQUAL "all" AND torch_known)
    _opbuilder_load(backend)
    if(backend_ways)
      survey_cuda()
    elseif(backend_label)
      _opbuilder_backend_problem(reason)
      set_property(GLOBAL APPEND PROPERTY blocked cuda)
      _opbuilder_record_finding(warning backend "${reason}")
    endif()
    _opbuilder_choose_cxx_compiler(problem)
    if(NOT torch_installer STREQUAL "libtorch")
      survey_headers()
      survey_loading()
    endif()
  elseif(SCOPE STREQUAL "all")
    # The rest can still be listed, though not judged against torch.
    _opbuilder_find_toolkit(ignored REQUIRE nvcc)
    _opbuilder_compiler_candidates(candidates cxx)
    _opbuilder_pick_compiler(ignored rows cxx "${candidates}")
  endif()
  _opbuilder_backend_takes(named named)
  if(named)
    _opbuilder_named_gpus(ignored)
  else()
    _opbuilder_driver_version(ignored)
  endif()
endif()
record_private_section()
_opbuilder_write_record("${problem}")
