# What a toolchain file does: the choices of find_package(OpBuilder), made before project().
_opbuilder_include(base/backends base/files base/state enable/languages entry/package
  explain/explain explain/record explain/report explain/summary foreign/architectures
  foreign/launchers
)

function(_opbuilder_toolchain)
  # try_compile() reads the toolchain file again, but inherits the compilers. Doctor reads it only
  # to learn which machine the build is for.
  _opbuilder_get(in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
  _opbuilder_first_time(first toolchain)
  if(in_try_compile OR NOT first OR _opbuilder_subcommand)
    return()
  endif()

  if(_OPBUILDER_RUN_PYTHON AND NOT (Python3_EXECUTABLE OR Python_EXECUTABLE OR PYTHON_EXECUTABLE))
    set(Python3_EXECUTABLE "${_OPBUILDER_RUN_PYTHON}")
  endif()
  # Nothing says yet whether the project wants CUDA.
  _opbuilder_decide_build(build OPTIONAL)
  if(NOT build_problem STREQUAL "" AND _OPBUILDER_RUN_PYTHON)
    # Under `opbuilder run` this may be a dependency that has nothing to do with torch.
    _opbuilder_explain(why "${build_problem}")
    _opbuilder_note(STATUS "leaving this project alone: ${why_text}" FIX "${why_fix}")
    return()
  endif()
  _opbuilder_refuse_if("${build_problem}")
  _opbuilder_set_cxx_compiler()
  _opbuilder_load_only(backend compiler)
  if(build_device)
    _opbuilder_call_step(set_compiler)
    _opbuilder_device_launcher(launcher "${CMAKE_CUDA_COMPILER_LAUNCHER}")
    set(CMAKE_CUDA_COMPILER_LAUNCHER "${launcher}" PARENT_SCOPE)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _opbuilder_add_foreign_architectures)
    _opbuilder_plain_architectures(architectures)
    if(backend_compiler STREQUAL "nvcc" AND NOT CMAKE_CUDA_ARCHITECTURES STREQUAL architectures)
      set(CMAKE_CUDA_ARCHITECTURES "${architectures}" PARENT_SCOPE)
    endif()
  else()
    # CMake sets this as it starts its own search for nvcc, which could find the wrong one.
    set_property(GLOBAL PROPERTY _opbuilder_cuda_problem "${build_device_problem}")
    variable_watch(CMAKE_CUDA_COMPILER_INIT _opbuilder_refuse_cuda)
  endif()
  if(_OPBUILDER_RUN_PYTHON AND NOT _OPBUILDER_JIT)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _opbuilder_launch_through_run)
  endif()
  _opbuilder_print_summary()
  _opbuilder_write_record()

  # First, so that a dependency provider of the user's replaces it.
  if(NOT backend_compiler STREQUAL "clang")
    _opbuilder_detail_file(provider entry/provider.cmake)
    list(PREPEND CMAKE_PROJECT_TOP_LEVEL_INCLUDES "${provider}")
    set(CMAKE_PROJECT_TOP_LEVEL_INCLUDES "${CMAKE_PROJECT_TOP_LEVEL_INCLUDES}" PARENT_SCOPE)
  endif()

  _opbuilder_own_path(package cmake)
  if(NOT OpBuilder_DIR)
    set(OpBuilder_DIR "${package}" CACHE PATH "The folder that holds OpBuilderConfig.cmake" FORCE)
  endif()
endfunction()

function(_opbuilder_refuse_cuda)
  _opbuilder_first_time(first "refuse CUDA")
  if(first)
    _opbuilder_get(problem GLOBAL PROPERTY _opbuilder_cuda_problem)
    _opbuilder_refuse_if("${problem}")
  endif()
endfunction()

# For another CPU, once CMAKE_SYSTEM_PROCESSOR is set.
macro(_opbuilder_cross_toolchain)
  # CMake sets this only after it has read the toolchain file.
  set(CMAKE_CROSSCOMPILING TRUE)
  set(_OPBUILDER_CROSS_TOOLCHAIN TRUE)
  _opbuilder_toolchain()
  _opbuilder_set_emulator()
endmacro()

macro(_opbuilder_windows_toolchain)
  if(NOT DEFINED CMAKE_MSVC_RUNTIME_LIBRARY)
    # Torch's, for the project's other targets too.
    set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreadedDLL)
  endif()
  _opbuilder_toolchain()
endmacro()
