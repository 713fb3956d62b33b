cmake_minimum_required(VERSION 3.25...4.1)
project(opbuilder_allreduce CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "The all-reduce needs Linux's memfd and futex")
endif()
set(cuda_setting OPBUILDER_ALLREDUCE_CUDA)
include(../common/find_opbuilder.cmake)
if(with_cuda AND NOT OpBuilder_BACKEND MATCHES "^(nvcc|clang)$")
  if(NOT OPBUILDER_ALLREDUCE_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "The all-reduce's GPU kernels are in PTX, which ${OpBuilder_BACKEND} lacks")
  endif()
  set(with_cuda OFF)
endif()

# Unless the compiler fuses multiply-adds, ranks on different processors get the same bits.
add_torch_extension(
  opbuilder_allreduce
  SOURCES
  bindings.cpp
  communicator.cpp
  gemm.cpp
  gradients.cpp
  ops.cpp
  cpu/cpu_transport.cpp
  host/channel.cpp
  host/faults.cpp
  host/segment.cpp
  LIBRARIES
  ${CMAKE_DL_LIBS}
  INCLUDE_DIRECTORIES
  .
  ../common
  CXX_OPTIONS
  -O3
  -fno-fast-math
  -fno-math-errno
  -ffp-contract=off
  CUDA_OPTIONS
  --fmad=false
)
opbuilder_target_sources(
  opbuilder_allreduce
  SOURCES
  cpu/kernels.cpp
  cpu/multiply.cpp
  ISAS
  scalar
  avx2
  avx512
  neon
)
if(with_cuda)
  opbuilder_target_sources(opbuilder_allreduce SOURCES cuda/cuda_transport.cpp cuda/kernels.cu)
endif()
# Torch's headers take most of the build, so the launcher reads them once.
set_target_properties(opbuilder_allreduce PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(cuda/kernels.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(opbuilder_allreduce PRIVATE $<$<NOT:$<CONFIG:Debug>>:NDEBUG>)
