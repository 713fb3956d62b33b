# What the probe tells of an interpreter's torch, read from a libtorch's files.
include_guard(GLOBAL)

# The first group of <pattern> in <file>, or <default>.
function(_opbuilder_read_match out file pattern default)
  set(${out} "${default}" PARENT_SCOPE)
  if(EXISTS "${file}" AND NOT IS_DIRECTORY "${file}")
    file(READ "${file}" text)
    if(text MATCHES "${pattern}")
      set(${out} "${CMAKE_MATCH_1}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

function(_opbuilder_libtorch_cuda out root)
  set(header "${root}/include/caffe2/core/macros.h")
  _opbuilder_read_match(cuda "${header}" "\"CUDA_VERSION\", \"([0-9]+\\.[0-9]+)" "")
  _opbuilder_read_match(tag "${root}/build-version" "\\+cu([0-9][0-9][0-9])" "")
  if(cuda STREQUAL "" AND tag MATCHES "(..)(.)")
    set(cuda ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
  elseif(cuda STREQUAL "")
    _opbuilder_read_match(cuda "${root}/version.py" "\ncuda[^=\n]*= '([0-9]+\\.[0-9]+)" "")
  endif()
  set(library "${root}/lib/libtorch_cpu.so")
  if(cuda STREQUAL "" AND EXISTS "${library}")
    # Older releases leave that header out, and have its table only in here.
    file(STRINGS "${library}" texts LENGTH_MINIMUM 4 REGEX "^(CUDA_VERSION|1[0-9]\\.[0-9])$")
    if(texts MATCHES "CUDA_VERSION;([0-9.]+)")
      set(cuda ${CMAKE_MATCH_1})
    endif()
  endif()
  set(${out} "${cuda}" PARENT_SCOPE)
endfunction()

# Torch's architectures, spelt as sm_90 and compute_90.
function(_opbuilder_libtorch_architectures out root)
  set(header "${root}/include/ATen/cuda/CUDAConfig.h")
  _opbuilder_read_match(flags "${header}" "NVCC_FLAGS_EXTRA \"([^\"]*)" "")
  string(REGEX MATCHALL "code=[a-z]+_[0-9]+[af]?" codes "${flags}")
  list(TRANSFORM codes REPLACE "^code=" "")
  set(${out} "${codes}" PARENT_SCOPE)
endfunction()

# The libraries that would load with the libtorch in <root>, and the names that would not be found.
function(_opbuilder_libtorch_closure out_files out_missing root)
  set(${out_files} "" PARENT_SCOPE)
  set(${out_missing} "" PARENT_SCOPE)
  if(NOT EXISTS "${root}/lib/libtorch.so")
    return()
  endif()
  _opbuilder_foreign_machine(foreign)
  set(system "")
  if(NOT foreign AND EXISTS /etc/ld.so.cache)
    file(STRINGS /etc/ld.so.cache system REGEX "^/.*\\.so")
  endif()
  _opbuilder_elf_closure(${out_files} missing "${root}/lib/libtorch.so" "${system}")
  if(system)
    list(FILTER missing EXCLUDE REGEX "^lib(cuda|nvidia-ml)\\.so")
    set(${out_missing} "${missing}" PARENT_SCOPE)
  endif()
  return(PROPAGATE ${out_files})
endfunction()

# Sets <out> to the JSON of the probe's section "torch".
function(_opbuilder_describe_libtorch out root)
  set(package "${root}/share/cmake/Torch")
  set(headers "${root}/include")
  set(pattern "PACKAGE_VERSION \"([0-9][^\"]*)")
  _opbuilder_read_match(version "${package}/TorchConfigVersion.cmake" "${pattern}" 0)
  _opbuilder_read_match(abi "${package}/TorchConfig.cmake" "_GLIBCXX_USE_CXX11_ABI=([01])" 1)
  _opbuilder_read_match(standard "${package}/TorchConfig.cmake" "CXX_STANDARD ([0-9]+)" 17)
  _opbuilder_read_match(demand "${headers}/ATen/ATen.h" "#error C\\+\\+([0-9]+) or later" 17)
  if(demand GREATER standard)
    set(standard ${demand})
  endif()
  _opbuilder_read_match(min_gcc "${headers}/c10/util/C++17.h" "__GNUC__ < ([0-9]+)" "")
  _opbuilder_read_match(min_clang "${headers}/c10/util/C++17.h" "__clang_major__ < ([0-9]+)" "")

  set(cuda "")
  _opbuilder_glob(found "${root}/lib" "*torch_cuda.*")
  if(NOT found STREQUAL "")
    _opbuilder_libtorch_cuda(cuda "${root}")
  endif()
  _opbuilder_libtorch_architectures(architectures "${root}")
  _opbuilder_glob(marks "${root}/lib" "*torch_hip.*" "*torch_xpu.*")
  list(TRANSFORM marks REPLACE ".*torch_([a-z]+)\\.[^/]*$" "\\1")
  _opbuilder_read_match(hip "${root}/build-version" "\\+rocm([0-9]+\\.[0-9]+)" "")

  _opbuilder_libtorch_closure(libraries missing "${root}")
  set(cuda_libraries ${libraries})
  list(FILTER cuda_libraries INCLUDE REGEX "/lib(cu|nv|nccl)[^/]*$")
  list(TRANSFORM cuda_libraries REPLACE ".+" - OUTPUT_VARIABLE cuda_versions)
  string(REGEX MATCH "[^;]*/lib[gi]?omp5?[-.][^/;]*(;|$)" openmp "${libraries}")
  string(REGEX REPLACE ";$" "" openmp "${openmp}")
  set(libstdcxx "")
  set(glibcxx "")
  if(libraries MATCHES "[^;]*/libstdc\\+\\+\\.so\\.6\\.0\\.([0-9]+)")
    set(libstdcxx "${CMAKE_MATCH_0}")
    set(glibcxx ${CMAKE_MATCH_1})
  endif()
  _opbuilder_folder_with(pybind11 pybind11/pybind11.h "${headers}")
  _opbuilder_glob(depends "${root}/lib" "*torch_cpu.*")
  list(APPEND depends "${root}/lib" "${package}/TorchConfigVersion.cmake" ${libstdcxx})

  _opbuilder_json_object(
    ${out}
    "version=${version}"
    "root=${root}"
    "installer=libtorch"
    "cuda=${cuda}"
    "hip=${hip}"
    "marks:LIST=${marks}"
    "architectures:LIST=${architectures}"
    "cxx11_abi=${abi}"
    "cxx_standard=${standard}"
    "min_gcc=${min_gcc}"
    "min_clang=${min_clang}"
    "header_dir=${headers}"
    "pybind11_abi="
    "pybind11_abis="
    "pybind11_macros="
    "pybind11_dirs:LIST=${pybind11}"
    "openmp=${openmp}"
    "libstdcxx=${libstdcxx}"
    "glibcxx=${glibcxx}"
    "cuda_libraries:LIST=${cuda_libraries}"
    "cuda_versions:LIST=${cuda_versions}"
    "libraries:LIST=${libraries}"
    "missing:LIST=${missing}"
    "shadows="
    "depends:LIST=${depends}"
  )
  return(PROPAGATE ${out})
endfunction()

# As _opbuilder_describe_libtorch(), once for each state of its files.
function(_opbuilder_libtorch_facts out root)
  file(MD5 "${CMAKE_CURRENT_FUNCTION_LIST_FILE}" code)
  _opbuilder_foreign_machine(foreign)
  _opbuilder_stamp(key /etc/ld.so.cache)
  string(APPEND key "${code}|${root}|${foreign}")
  _opbuilder_cache_read(facts libtorch "${key}")
  if(facts STREQUAL "")
    _opbuilder_describe_libtorch(facts "${root}")
    _opbuilder_json_read(new "${facts}")
    if(new_missing STREQUAL "")
      _opbuilder_cache_write(libtorch "${key}" "${facts}" ${new_depends} ${new_libraries})
    endif()
  endif()
  set(${out} "${facts}" PARENT_SCOPE)
endfunction()
