cmake_minimum_required(VERSION 3.25...4.1)
project(opbuilder_adam CXX)

set(cuda_setting OPBUILDER_ADAM_CUDA)
include(../common/find_opbuilder.cmake)

# With no fused multiply-adds, a result does not depend on the path that computed it.
# The GPU's quick division and square root are off by at most two units in the last place.
add_torch_library(
  opbuilder_adam_ops
  SHARED
  SOURCES
  ops.cpp
  slots.cpp
  step.cpp
  cpu/backend.cpp
  INCLUDE_DIRECTORIES
  include
  CXX_OPTIONS
  -O3
  -fno-fast-math
  -fno-math-errno
  -ffp-contract=off
  CUDA_OPTIONS
  --fmad=false
  --prec-div=false
  --prec-sqrt=false
)
opbuilder_target_sources(
  opbuilder_adam_ops
  SOURCES
  cpu/kernels.cpp
  ISAS
  scalar
  avx2
  avx512
  neon
)
if(with_cuda)
  opbuilder_target_sources(opbuilder_adam_ops SOURCES cuda/backend.cpp cuda/norm.cu cuda/update.cu)
endif()
# Torch's headers take most of the build, so the launcher reads them once.
set_target_properties(opbuilder_adam_ops PROPERTIES UNITY_BUILD ON)
set_source_files_properties(cuda/norm.cu cuda/update.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_torch_extension(
  opbuilder_adam
  SOURCES
  bindings.cpp
  LIBRARIES
  opbuilder_adam_ops
  CXX_OPTIONS
  -O2
)
# As pybind11's types are, which its classes hold.
set_target_properties(opbuilder_adam PROPERTIES CXX_VISIBILITY_PRESET hidden)

foreach(target IN ITEMS opbuilder_adam_ops opbuilder_adam)
  target_include_directories(${target} PRIVATE . ../common)
  set_target_properties(${target} PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
  target_compile_definitions(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:NDEBUG>)
endforeach()
