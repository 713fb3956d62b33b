cmake_minimum_required(VERSION 3.25)
project(starter NONE)

# The .cu file is left out if torch has no CUDA, or no toolkit fits it. FORCE_CUDA=1 insists.
find_package(OpBuilder REQUIRED OPTIONAL_COMPONENTS CUDA)

set(sources csrc/ops.cpp csrc/swiglu_cpu.cpp csrc/swiglu_cuda.cu)
add_torch_extension(
  ops
  SOURCES
  ${sources}
  MODULE_NAME
  starter._C
  PY_LIMITED_API
  3.10
)
