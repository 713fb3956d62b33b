cmake_minimum_required(VERSION 3.25...4.1)
project(opbuilder_c10d CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "The torch.distributed backend needs Linux's memfd and futex")
endif()
find_package(OpBuilder REQUIRED)

# Apart from the all-reduce's module, so that this one needs no nvcc, and that one no c10d.
add_torch_extension(
  opbuilder_c10d
  SOURCES
  backend.cpp
  bindings.cpp
  collectives.cpp
  forwarding.cpp
  lane.cpp
  parts.cpp
  queue.cpp
  ../allreduce/cpu/cpu_transport.cpp
  ../allreduce/host/channel.cpp
  ../allreduce/host/faults.cpp
  ../allreduce/host/segment.cpp
  LIBRARIES
  ${CMAKE_DL_LIBS}
  INCLUDE_DIRECTORIES
  .
  ../allreduce
  ../common
  CXX_OPTIONS
  -O2
  -fno-fast-math
  -ffp-contract=off
)
opbuilder_target_sources(
  opbuilder_c10d
  SOURCES
  ../allreduce/cpu/kernels.cpp
  ISAS
  scalar
  avx2
  avx512
  neon
)
set_source_files_properties(../allreduce/cpu/kernels.cpp PROPERTIES COMPILE_OPTIONS -O3)
# Torch's headers take most of the build, so the launcher reads them once.
set_target_properties(opbuilder_c10d PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(opbuilder_c10d PRIVATE $<$<NOT:$<CONFIG:Debug>>:NDEBUG>)
