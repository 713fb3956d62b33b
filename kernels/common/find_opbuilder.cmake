# Finds OpBuilder for a kernel's project. The caller sets cuda_setting to the name of its setting,
# and gets with_cuda.
set(default "$ENV{${cuda_setting}}")
if(default STREQUAL "")
  set(default AUTO)
endif()
set(
  ${cuda_setting}
  "${default}"
  CACHE STRING
  "Build the CUDA kernels: ON, OFF, or AUTO where possible"
)
if(${cuda_setting} STREQUAL "AUTO")
  find_package(OpBuilder REQUIRED OPTIONAL_COMPONENTS CUDA)
elseif(${cuda_setting})
  find_package(OpBuilder REQUIRED COMPONENTS CUDA)
else()
  find_package(OpBuilder REQUIRED)
endif()
set(with_cuda OFF)
if(OpBuilder_CUDA_FOUND AND ${cuda_setting})
  set(with_cuda ON)
endif()
