# Corrects the targets of torch's own CMake package, and those of the project that link them.
_opbuilder_include(base/state base/text explain/report explain/toolkit probe/components probe/conda
  probe/headers probe/linking probe/torch targets/compiler_options targets/options
  targets/properties
)

# Call after find_package(Torch). Sets variables in the caller's scope.
function(_opbuilder_after_finding_torch)
  _opbuilder_find_torch_headers()
  _opbuilder_load(torch toolkit headers cxx host)
  if(NOT TARGET torch)
    return()
  endif()
  _opbuilder_torch_libraries(ours torch)
  file(REAL_PATH "${TORCH_LIBRARY}" theirs)
  if(NOT theirs STREQUAL ours)
    _opbuilder_note(WARNING
      "find_package(Torch) found ${theirs}, but the compilers were chosen for ${torch_root}."
      FIX "name that torch's interpreter with -DPython3_EXECUTABLE"
    )
    return()
  endif()

  if(host_known AND TORCH_LIBRARIES MATCHES "CUDA_(cuda_driver|nvrtc)_LIBRARY-NOTFOUND")
    _opbuilder_refuse_missing_component(${CMAKE_MATCH_1} ${CMAKE_MATCH_1} "find_package(Torch): ")
  endif()

  set(dirs "")
  if(host_known)
    set(dirs "${toolkit_includes}")
    foreach(target IN ITEMS CUDA::toolkit CUDA::cudart)
      if(TARGET ${target})
        target_include_directories(${target} BEFORE INTERFACE "${toolkit_includes}")
      endif()
    endforeach()
  endif()
  # <torch/extension.h> needs these, and torch's package names none of them.
  _opbuilder_python_include_dirs(python_dirs)
  list(APPEND TORCH_INCLUDE_DIRS ${dirs} ${headers_dirs} ${python_dirs})
  target_include_directories(torch INTERFACE ${dirs} ${headers_dirs} ${python_dirs})
  target_compile_features(torch INTERFACE cxx_std_${torch_cxx_standard})
  _opbuilder_mangle_as_torch(torch CXX)
  set(corrected TORCH_INCLUDE_DIRS)
  if(host_id STREQUAL "GNU" AND CMAKE_CUDA_FLAGS MATCHES "-fclang-abi-compat")
    # Torch's package goes by the C++ compiler, which need not be nvcc's.
    string(REPLACE "-Xcompiler=-fclang-abi-compat=17" "" CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS}")
    list(APPEND corrected CMAKE_CUDA_FLAGS)
  endif()
  _opbuilder_mangle_as_torch(torch CUDA)
  if(TARGET caffe2::mkl AND NOT MKL_FOUND)
    # Torch's libraries bring MKL themselves.
    foreach(property IN ITEMS INCLUDE_DIRECTORIES LINK_DIRECTORIES LINK_LIBRARIES)
      set_property(TARGET caffe2::mkl PROPERTY INTERFACE_${property} "")
    endforeach()
  endif()

  _opbuilder_is_in_peer(borrowed "${cxx_path}")
  if(borrowed)
    _opbuilder_rpath_free_specs(specs "${cxx_path}")
    _opbuilder_genex_literal(specs "${specs}")
    target_link_options(torch INTERFACE "$<HOST_LINK:$<1:${specs}>>")
  endif()
  # The compiler's sysroot may be older than what torch needs.
  target_link_options(torch INTERFACE "$<HOST_LINK:LINKER:--allow-shlib-undefined>")

  cmake_language(DEFER CALL _opbuilder_finish_foreign_targets)
  return(PROPAGATE ${corrected})
endfunction()

# At the end of the directory that found torch.
function(_opbuilder_finish_foreign_targets)
  _opbuilder_load(host)
  _opbuilder_component_names(components)
  _opbuilder_targets_below(targets "${CMAKE_CURRENT_SOURCE_DIR}")
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    _opbuilder_get(ours TARGET ${target} PROPERTY _OPBUILDER_TARGET)
    if(ours OR type MATCHES "INTERFACE|UTILITY")
      continue()
    endif()
    _opbuilder_link_closure(closure ${target})
    foreach(item IN LISTS closure)
      string(REGEX REPLACE "^CUDA::" "" name "${item}")
      if(host_known AND NOT name STREQUAL item AND name IN_LIST components AND NOT TARGET ${item})
        _opbuilder_refuse_missing_component(${name} ${item} "${target}: ")
      endif()
    endforeach()
    if(NOT "torch" IN_LIST closure)
      continue()
    endif()
    _opbuilder_raise_standard(${target} CXX)
    if(host_known)
      _opbuilder_raise_standard(${target} CUDA)
    endif()
  endforeach()
endfunction()
