#[=======================================================================[.rst:
FindCondaCUDA
-------------

::

  find_package(CondaCUDA [<version>] [REQUIRED] [QUIET] [COMPONENTS nvcc cublas ...])

Finds a CUDA toolkit in a conda environment, in NVIDIA's wheels or on the system, with nothing
activated. If the interpreter has a CUDA torch, the toolkit fits it and the libraries are the
ones that it loads. Needs no language to be enabled, and no Python.

Sets ``CondaCUDA_FOUND``, ``_VERSION``, ``_ROOT_DIR``, ``_NVCC_EXECUTABLE``, ``_INCLUDE_DIRS``,
``_LIBRARY_DIRS``, ``_DLL_DIRS``, ``_LIBDEVICE``, and ``_<component>_FOUND``, ``_LIBRARY`` and ``_DLL``.
Defines ``CondaCUDA::<component>``.
#]=======================================================================]

cmake_policy(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../cmake/detail/include.cmake")
_opbuilder_include(backends/all base/files base/state base/text enable/commit explain/explain
  explain/record explain/report probe/components targets/toolkit targets/windows_dlls
)
include(FindPackageHandleStandardArgs)
_opbuilder_register_backends()

# NVIDIA itself writes both nvrtc and NVRTC.
function(_opbuilder_component_spelt out written)
  _opbuilder_component_names(names)
  string(TOLOWER "${names}" folded)
  string(TOLOWER "${written}" wanted)
  list(FIND folded "${wanted}" at)
  if(at GREATER_EQUAL 0)
    list(GET names ${at} written)
  endif()
  set(${out} "${written}" PARENT_SCOPE)
endfunction()

function(_opbuilder_find_conda_cuda)
  set(_opbuilder_quiet "${CondaCUDA_FIND_QUIETLY}")
  _opbuilder_component_names(names)
  set(required cudart)
  set(why_text "")
  foreach(written IN LISTS CondaCUDA_FIND_COMPONENTS)
    _opbuilder_component_spelt(name "${written}")
    if(NOT CondaCUDA_FIND_REQUIRED_${written})
      continue()
    elseif(NOT name IN_LIST names)
      list(JOIN names " " known)
      set(why_text "unknown component '${name}'.")
      set(why_fix "use one of ${known}")
    endif()
    list(APPEND required ${name})
  endforeach()
  if(why_text STREQUAL "")
    set(version "${CondaCUDA_FIND_VERSION_COMPLETE}")
    _opbuilder_decide(it TORCH OPTIONAL VERSION "${version}" COMPONENTS ${required})
    _opbuilder_explain(why "${it_problem}")
  endif()
  _opbuilder_write_record("${why_text}" "${why_fix}")

  set(results "VERSION;ROOT_DIR;NVCC_EXECUTABLE;INCLUDE_DIRS;LIBRARY_DIRS;DLL_DIRS;LIBDEVICE")
  foreach(result IN LISTS results)
    set(CondaCUDA_${result} "")
  endforeach()
  set(toolkit_found "")
  set(problem "")
  if(why_text STREQUAL "")
    _opbuilder_load(toolkit)
    if(NOT CMAKE_SCRIPT_MODE_FILE)
      _opbuilder_define_toolkit_targets(CondaCUDA)
    endif()
    _opbuilder_watch_environment()
    set(CondaCUDA_VERSION "${toolkit_full_version}")
    set(CondaCUDA_ROOT_DIR "${toolkit_root}")
    set(CondaCUDA_NVCC_EXECUTABLE "${toolkit_nvcc}")
    set(CondaCUDA_INCLUDE_DIRS "${toolkit_include_dirs}")
    set(CondaCUDA_LIBRARY_DIRS "${toolkit_library_dirs}")
    _opbuilder_component_dll_dirs(CondaCUDA_DLL_DIRS ${toolkit_found})
    _opbuilder_glob(found "${toolkit_root}" "nvvm/libdevice/*.bc" "cuda_nvcc/nvvm/libdevice/*.bc")
    string(REGEX MATCH "^[^;]+" CondaCUDA_LIBDEVICE "${found}")
  else()
    _opbuilder_with_fix(problem "${why_text}" "${why_fix}")
    _opbuilder_verbatim(problem "${problem}")
    string(PREPEND problem "\n")
  endif()
  foreach(written IN LISTS names CondaCUDA_FIND_COMPONENTS)
    _opbuilder_component_spelt(name "${written}")
    set(CondaCUDA_${written}_FOUND FALSE)
    set(CondaCUDA_${written}_LIBRARY "")
    set(CondaCUDA_${written}_DLL "")
    if(name IN_LIST toolkit_found)
      set(CondaCUDA_${written}_FOUND TRUE)
      set(CondaCUDA_${written}_LIBRARY "${toolkit_${name}_library}")
      set(CondaCUDA_${written}_DLL "${toolkit_${name}_dll}")
    endif()
    list(APPEND results ${written}_FOUND ${written}_LIBRARY ${written}_DLL)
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
