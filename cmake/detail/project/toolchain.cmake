# What a toolchain file does: the choices of find_package(OpBuilder), made before project().
include_guard(GLOBAL)

function(_opbuilder_toolchain)
  # try_compile() reads the toolchain file again, but inherits the compilers.
  _opbuilder_get(in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
  _opbuilder_first_time(first toolchain)
  if(in_try_compile OR NOT first)
    return()
  endif()

  if(_OPBUILDER_RUN_PYTHON AND NOT (Python3_EXECUTABLE OR Python_EXECUTABLE OR PYTHON_EXECUTABLE))
    set(Python3_EXECUTABLE "${_OPBUILDER_RUN_PYTHON}")
  endif()
  # Nothing says yet whether the project wants CUDA.
  _opbuilder_choose(problem cuda why_not OPTIONAL)
  if(NOT problem STREQUAL "" AND _OPBUILDER_RUN_PYTHON)
    # Under `opbuilder run` this may be a dependency that has nothing to do with torch.
    _opbuilder_note(STATUS "leaving this project alone: ${problem}")
    return()
  elseif(NOT problem STREQUAL "")
    _opbuilder_refuse("${problem}")
  endif()
  _opbuilder_offer_cxx()
  if(cuda)
    _opbuilder_offer_cuda()
    _opbuilder_nvcc_launcher(launcher "${CMAKE_CUDA_COMPILER_LAUNCHER}")
    set(CMAKE_CUDA_COMPILER_LAUNCHER "${launcher}" PARENT_SCOPE)
    _opbuilder_plain_architectures(architectures)
    if(NOT CMAKE_CUDA_ARCHITECTURES STREQUAL architectures)
      set(CMAKE_CUDA_ARCHITECTURES "${architectures}" PARENT_SCOPE)
    endif()
  else()
    # CMake sets this as it starts its own search for nvcc, which could find the wrong one.
    set_property(GLOBAL PROPERTY _opbuilder_cuda_problem "${why_not}")
    variable_watch(CMAKE_CUDA_COMPILER_INIT _opbuilder_refuse_cuda)
  endif()
  _opbuilder_print_summary()
  _opbuilder_write_record("")

  # First, so that a dependency provider of the user's replaces it.
  _opbuilder_script(provider provider.cmake)
  list(PREPEND CMAKE_PROJECT_TOP_LEVEL_INCLUDES "${provider}")
  set(CMAKE_PROJECT_TOP_LEVEL_INCLUDES "${CMAKE_PROJECT_TOP_LEVEL_INCLUDES}" PARENT_SCOPE)

  _opbuilder_own_path(package cmake)
  if(NOT OpBuilder_DIR)
    set(OpBuilder_DIR "${package}" CACHE PATH "The folder that holds OpBuilderConfig.cmake" FORCE)
  endif()
endfunction()

function(_opbuilder_refuse_cuda)
  _opbuilder_first_time(first "refuse CUDA")
  if(first)
    _opbuilder_get(problem GLOBAL PROPERTY _opbuilder_cuda_problem)
    _opbuilder_refuse("${problem}")
  endif()
endfunction()
