# The toolchain file has project() include this, which puts foreign/torch_hints.cmake before
# find_package() and foreign/torch_targets.cmake after it. Other searches are left to CMake.
_opbuilder_include(base/backends foreign/torch_hints foreign/torch_targets)
cmake_policy(VERSION 3.25)

macro(_opbuilder_provide _opbuilder_method _opbuilder_name)
  _opbuilder_before_finding("${_opbuilder_name}")
  if("${_opbuilder_name}" STREQUAL "Torch")
    if(CMAKE_CXX_COMPILER_ID MATCHES "Clang" AND CMAKE_CUDA_HOST_COMPILER)
      # Torch would hand that Clang to nvcc, which may be too old for it.
      enable_language(CUDA)
      set(_opbuilder_host "${CMAKE_CUDA_HOST_COMPILER}")
    endif()
    find_package(Torch ${ARGN} BYPASS_PROVIDER)
    if(DEFINED _opbuilder_host)
      set(CMAKE_CUDA_HOST_COMPILER "${_opbuilder_host}")
      unset(_opbuilder_host)
    endif()
    if(Torch_FOUND)
      _opbuilder_after_finding_torch()
    endif()
    if(Torch_FOUND AND CMAKE_CUDA_COMPILER_LOADED)
      _opbuilder_call_step(adjust_language)
    endif()
  elseif(
    "${_opbuilder_name}" STREQUAL "CUDAToolkit"
    AND CUDA_INCLUDE_DIRS MATCHES "/_opbuilder/[^;]*$"
  )
    find_package(CUDAToolkit ${ARGN} BYPASS_PROVIDER)
    # Torch 2.1 takes two spellings for two toolkits.
    set(CUDAToolkit_INCLUDE_DIR "${CUDA_INCLUDE_DIRS}")
  elseif("${_opbuilder_name};${ARGN};" MATCHES "^pybind11;(.*;)?REQUIRED;")
    string(REPLACE ";REQUIRED" "" _opbuilder_arguments "pybind11;${ARGN}")
    find_package(${_opbuilder_arguments} BYPASS_PROVIDER)
    unset(_opbuilder_arguments)
    _opbuilder_require_pybind11()
  endif()
endmacro()

cmake_language(SET_DEPENDENCY_PROVIDER _opbuilder_provide SUPPORTED_METHODS FIND_PACKAGE)
