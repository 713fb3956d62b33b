# Keeps CMake's own description of nvcc between build folders.
#
# enable_language(CUDA) builds two programs to write CMakeCUDACompiler.cmake, which takes most of
# a configure run. It skips both when it finds that file, as it does on every later run.
_opbuilder_include(base/cache base/state enable/languages probe/compiler probe/gpus)

# All that CMake's detection reads, apart from the files in _opbuilder_store_cuda_description.
function(_opbuilder_cuda_detection_key out)
  # The description names the GPUs that "native" stands for.
  _opbuilder_visible_gpus(key)
  set(
    names
    VERSION
    ROOT
    GENERATOR
    BUILD_TYPE
    TOOLCHAIN_FILE
    SYSROOT
    LINKER
    LINKER_TYPE
    AR
    RANLIB
    CUDA_COMPILER
    CUDA_HOST_COMPILER
    CUDA_FLAGS
    CUDA_FLAGS_INIT
    CUDA_RUNTIME_LIBRARY
    EXE_LINKER_FLAGS
    TRY_COMPILE_TARGET_TYPE
    USER_MAKE_RULES_OVERRIDE
  )
  foreach(name IN LISTS names)
    string(APPEND key "|${CMAKE_${name}}")
  endforeach()
  set(
    names
    CUDAFLAGS
    NVCC_PREPEND_FLAGS
    NVCC_APPEND_FLAGS
    CPATH
    CPLUS_INCLUDE_PATH
    LIBRARY_PATH
    CONDA_BUILD_SYSROOT
  )
  foreach(name IN LISTS names)
    string(APPEND key "|$ENV{${name}}")
  endforeach()
  set(${out} "${key}" PARENT_SCOPE)
endfunction()

# Call before enable_language(CUDA).
function(_opbuilder_restore_cuda_description)
  _opbuilder_compiler_description(file CUDA)
  set(detection_key "")
  # CMake completes a bare name during detection, and caches the result.
  if(NOT EXISTS "${file}" AND NOT CMAKE_CROSSCOMPILING AND IS_ABSOLUTE "${CMAKE_CUDA_COMPILER}")
    _opbuilder_cuda_detection_key(detection_key)
    _opbuilder_cache_read(description nvcc "${detection_key}")
    if(NOT description STREQUAL "")
      file(WRITE "${file}" "${description}")
      set(detection_key "")
    endif()
  endif()
  _opbuilder_save(detection key)
endfunction()

# Call after enable_language(CUDA).
function(_opbuilder_store_cuda_description)
  _opbuilder_load(detection host)
  _opbuilder_load_only(toolkit nvcc)
  _opbuilder_compiler_description(file CUDA)
  if(detection_key STREQUAL "" OR NOT EXISTS "${file}")
    return()
  endif()
  file(READ "${file}" description)
  string(FIND "${description}" "${CMAKE_BINARY_DIR}/" names_build_folder)
  if(names_build_folder EQUAL -1)
    _opbuilder_compiler_inputs(inputs "${host_path}")
    _opbuilder_cache_write(nvcc "${detection_key}" "${description}" "${toolkit_nvcc}" ${inputs})
  endif()
endfunction()
