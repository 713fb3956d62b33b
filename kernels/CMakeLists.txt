# Builds each project in this folder as part of the root one.
if(NOT OPBUILDER_BUILD_KERNELS)
  return()
endif()

# Before their project(), so that the compiler is ours to choose.
set(OpBuilder_DIR "${PROJECT_SOURCE_DIR}/cmake")
if(OPBUILDER_BUILD_KERNELS STREQUAL "AUTO")
  find_package(OpBuilder QUIET OPTIONAL_COMPONENTS CUDA)
else()
  find_package(OpBuilder REQUIRED OPTIONAL_COMPONENTS CUDA)
endif()
if(
  NOT OpBuilder_FOUND
  OR (OPBUILDER_BUILD_KERNELS STREQUAL "AUTO" AND NOT OpBuilder_PYTHON_EXECUTABLE)
)
  message(STATUS "OpBuilder: leaving out the kernels. -DOPBUILDER_BUILD_KERNELS=ON says why.")
  return()
endif()

# EXCLUDE_FROM_ALL keeps their install rules out of the root's, which must work with nothing built.
add_subdirectory(adam EXCLUDE_FROM_ALL)
add_custom_target(opbuilder_kernels ALL)
add_dependencies(opbuilder_kernels opbuilder_adam)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_subdirectory(allreduce EXCLUDE_FROM_ALL)
  add_subdirectory(c10d EXCLUDE_FROM_ALL)
  add_dependencies(opbuilder_kernels opbuilder_allreduce opbuilder_c10d)
endif()
