# Makes torch's own CMake package work for a project that calls find_package(Torch), under our
# toolchain file: it is told where things are before it looks.
_opbuilder_include(base/links base/state base/tables explain/explain explain/installers
  explain/report foreign/architectures probe/components probe/headers
)

# Call before find_package(<name> ...). Sets variables in the caller's scope.
function(_opbuilder_before_finding name)
  set(hints "")
  if(name STREQUAL "pybind11")
    _opbuilder_hint_pybind11()
  elseif(name MATCHES "^(Torch|CUDA|CUDAToolkit)$")
    _opbuilder_hint_toolkit()
  endif()
  if(name STREQUAL "Torch")
    _opbuilder_hint_torch()
  elseif(name MATCHES "^Python3?$")
    _opbuilder_load_only(python executable)
    _opbuilder_hint(${name}_EXECUTABLE "${python_executable}")
  endif()
  return(PROPAGATE ${hints})
endfunction()

# Sets <name> unless the project has, and adds it to the caller's `hints`.
macro(_opbuilder_hint name value)
  if(NOT ${name} AND NOT "${value}" STREQUAL "")
    set(${name} "${value}")
    list(APPEND hints ${name})
  endif()
endmacro()

# Both of CMake's finders want libx.so beside nvcc, and keep a result that is already there.
function(_opbuilder_hint_toolkit)
  _opbuilder_load(toolkit host)
  if(NOT host_known)
    return()
  endif()
  _opbuilder_hint(CUDAToolkit_ROOT "${toolkit_root}")
  _opbuilder_hint(CUDA_TOOLKIT_ROOT_DIR "${toolkit_root}")
  _opbuilder_nvcc_for_find_cuda(nvcc)
  _opbuilder_hint(CUDA_NVCC_EXECUTABLE "${nvcc}")
  _opbuilder_hint(CUDA_HOST_COMPILER "${host_path}")
  _opbuilder_hint(CUDA_TOOLKIT_INCLUDE "${toolkit_includes}")
  _opbuilder_hint(CUDA_CUDART "${toolkit_cudart_library}")
  _opbuilder_hint(CUDA_CUDART_LIBRARY "${toolkit_cudart_library}")
  if(toolkit_cuda_driver_library STREQUAL "")
    # Any will do, and CMake would go on to look for one.
    unset(toolkit_cuda_driver_library)
    find_library(toolkit_cuda_driver_library cuda PATH_SUFFIXES stubs lib64/stubs NO_CACHE)
    string(
      REGEX REPLACE ".*-NOTFOUND$"
      ""
      toolkit_cuda_driver_library
      "${toolkit_cuda_driver_library}"
    )
  endif()
  if(toolkit_cuda_driver_library MATCHES "/stubs/([^/]*)$")
    # Its folder goes into the RPATH, where the other stubs could load in place of real libraries.
    set(name "${CMAKE_MATCH_1}")
    _opbuilder_link_folder(folder driver "" "${toolkit_cuda_driver_library}")
    set(toolkit_cuda_driver_library "${folder}/${name}")
  endif()
  _opbuilder_component_names(names)
  foreach(component IN LISTS names)
    _opbuilder_load_entry(part component ${component})
    if(part_library)
      _opbuilder_hint(CUDA_${component}_LIBRARY "${toolkit_${component}_library}")
    endif()
  endforeach()
  return(PROPAGATE hints ${hints})
endfunction()

function(_opbuilder_hint_torch)
  _opbuilder_load(torch archs)
  _opbuilder_get(problem GLOBAL PROPERTY _opbuilder_cuda_problem)
  if(NOT torch_cuda STREQUAL "")
    _opbuilder_refuse_if("${problem}" "find_package(Torch) needs a toolkit with a CUDA torch, but ")
  endif()

  # In conda, torch's files are links into the prefix, which also has the protobuf that it wants.
  file(REAL_PATH "${torch_root}/share/cmake/Torch" config)
  string(REGEX REPLACE "/share/cmake/Torch$" "" prefix "${config}")
  list(APPEND CMAKE_PREFIX_PATH "${prefix}")
  list(APPEND hints CMAKE_PREFIX_PATH)
  if(torch_installer STREQUAL "conda" AND NOT EXISTS "${prefix}/include/google/protobuf")
    _opbuilder_conda_install(fix libprotobuf)
    _opbuilder_refuse("find_package(Torch) needs protobuf's headers with this torch." FIX "${fix}")
  endif()

  if(archs_known)
    _opbuilder_torch_arch_list(list)
    _opbuilder_hint(TORCH_CUDA_ARCH_LIST "${list}")
    # It links NVTX's old library, which toolkits no longer have and its headers do not need.
    set(library "${torch_cuda_libraries}")
    list(FILTER library INCLUDE REGEX "/libnvToolsExt")
    list(SUBLIST library 0 1 library)
    if(NOT TARGET CUDA::nvToolsExt AND torch_version VERSION_LESS 2.8)
      add_library(CUDA::nvToolsExt INTERFACE IMPORTED)
      target_link_libraries(CUDA::nvToolsExt INTERFACE ${library})
    endif()
    _opbuilder_hint(LIBNVTOOLSEXT CUDA::nvToolsExt)
  endif()
  return(PROPAGATE hints ${hints})
endfunction()

# A module must share torch's pybind11.
function(_opbuilder_hint_pybind11)
  _opbuilder_find_torch_headers()
  _opbuilder_load(headers)
  _opbuilder_load_only(torch pybind11_dirs)
  foreach(folder IN LISTS headers_pybind11 torch_pybind11_dirs)
    cmake_path(REPLACE_FILENAME folder share/cmake/pybind11)
    if(EXISTS "${folder}/pybind11Config.cmake")
      _opbuilder_hint(pybind11_ROOT "${folder}")
      _opbuilder_hint(pybind11_DIR "${folder}")
    endif()
  endforeach()
  _opbuilder_load_only(python executable)
  _opbuilder_hint(PYTHON_EXECUTABLE "${python_executable}")
  return(PROPAGATE hints ${hints})
endfunction()

# Call after a search for pybind11 that was required.
function(_opbuilder_require_pybind11)
  if(NOT pybind11_FOUND)
    _opbuilder_refuse_if("&code=no_pybind11_package")
  endif()
endfunction()
