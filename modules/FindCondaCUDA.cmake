#[=======================================================================[.rst:
FindCondaCUDA
-------------

::

  find_package(CondaCUDA [<version>] [REQUIRED] [QUIET] [COMPONENTS nvcc cublas ...])

Finds a CUDA toolkit in a conda environment, in NVIDIA's wheels or on the system, with nothing
activated. If the interpreter has a CUDA torch, the toolkit fits it and the libraries are the
ones that it loads. Needs no language to be enabled, and no Python.

Sets ``CondaCUDA_FOUND``, ``_VERSION``, ``_ROOT_DIR``, ``_NVCC_EXECUTABLE``, ``_INCLUDE_DIRS``,
``_LIBRARY_DIRS`` and ``_<component>_FOUND``, and defines ``CondaCUDA::<component>``.
#]=======================================================================]

cmake_policy(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../cmake/detail/all.cmake")
include(FindPackageHandleStandardArgs)

function(_opbuilder_check_requested_version out version)
  find_package_check_version("${version}" fits HANDLE_VERSION_RANGE)
  set(${out} "" PARENT_SCOPE)
  if(NOT fits)
    set(${out} "not the requested version ${CondaCUDA_FIND_VERSION_COMPLETE}" PARENT_SCOPE)
  endif()
endfunction()

function(_opbuilder_find_conda_cuda)
  set(_opbuilder_quiet "${CondaCUDA_FIND_QUIETLY}")
  _opbuilder_component_names(names)
  set(arguments REQUIRE cudart)
  set(problem "")
  foreach(name IN LISTS CondaCUDA_FIND_COMPONENTS)
    if(NOT CondaCUDA_FIND_REQUIRED_${name})
      continue()
    elseif(NOT name IN_LIST names)
      list(JOIN names " " known)
      set(problem "unknown component '${name}'.\nFix: use one of ${known}")
    endif()
    list(APPEND arguments ${name})
  endforeach()
  if(CondaCUDA_FIND_VERSION)
    list(
      APPEND arguments
      FILTER
      _opbuilder_check_requested_version
      VERSION
      ${CondaCUDA_FIND_VERSION}
    )
  endif()
  if(problem STREQUAL "")
    _opbuilder_find_torch_if_any(problem)
  endif()
  if(problem STREQUAL "")
    _opbuilder_find_toolkit(problem ${arguments})
  endif()
  _opbuilder_write_record("${problem}")

  set(
    results
    VERSION
    ROOT_DIR
    NVCC_EXECUTABLE
    INCLUDE_DIRS
    LIBRARY_DIRS
  )
  foreach(result IN LISTS results)
    set(CondaCUDA_${result} "")
  endforeach()
  set(toolkit_found "")
  if(problem STREQUAL "")
    _opbuilder_load(toolkit)
    _opbuilder_define_toolkit_targets(CondaCUDA)
    _opbuilder_watch_environment()
    set(CondaCUDA_VERSION "${toolkit_full_version}")
    set(CondaCUDA_ROOT_DIR "${toolkit_root}")
    set(CondaCUDA_NVCC_EXECUTABLE "${toolkit_nvcc}")
    set(CondaCUDA_INCLUDE_DIRS "${toolkit_include_dirs}")
    set(CondaCUDA_LIBRARY_DIRS "${toolkit_library_dirs}")
  else()
    _opbuilder_verbatim(problem "${problem}")
    string(PREPEND problem "\n")
  endif()
  foreach(name IN LISTS names CondaCUDA_FIND_COMPONENTS)
    set(CondaCUDA_${name}_FOUND FALSE)
    if(name IN_LIST toolkit_found)
      set(CondaCUDA_${name}_FOUND TRUE)
    endif()
    list(APPEND results ${name}_FOUND)
  endforeach()

  find_package_handle_standard_args(
    CondaCUDA
    REQUIRED_VARS CondaCUDA_ROOT_DIR
    VERSION_VAR CondaCUDA_VERSION
    HANDLE_VERSION_RANGE
    REASON_FAILURE_MESSAGE "${problem}"
  )
  list(TRANSFORM results PREPEND CondaCUDA_)
  return(PROPAGATE CondaCUDA_FOUND ${results})
endfunction()

_opbuilder_find_conda_cuda()
