cmake_minimum_required(VERSION 3.25...4.1)

block(PROPAGATE PACKAGE_VERSION)
  include(cmake/OpBuilderConfigVersion.cmake)
endblock()
# No language, so that installing the modules needs neither a compiler nor torch.
project(OpBuilder VERSION ${PACKAGE_VERSION} LANGUAGES NONE)

# AUTO builds them where there is a torch, so that installing the modules needs none.
set(default "$ENV{OPBUILDER_BUILD_KERNELS}")
if(default STREQUAL "" AND PROJECT_IS_TOP_LEVEL)
  set(default AUTO)
elseif(default STREQUAL "")
  set(default OFF)
endif()
set(OPBUILDER_BUILD_KERNELS "${default}" CACHE STRING "Build the kernels: ON, OFF or AUTO")

if(NOT PROJECT_IS_TOP_LEVEL)
  # With FetchContent's OVERRIDE_FIND_PACKAGE, find_package() reads this in the caller's scope.
  file(
    WRITE "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/opbuilder-extra.cmake"
    "include([==[${PROJECT_SOURCE_DIR}/cmake/OpBuilderConfig.cmake]==])\n"
  )
  # And after add_subdirectory(), it looks here.
  if(NOT OpBuilder_DIR)
    set(OpBuilder_DIR "${PROJECT_SOURCE_DIR}/cmake" CACHE PATH "Holds OpBuilderConfig.cmake" FORCE)
  endif()
  add_subdirectory(kernels)
  return()
endif()

install(
  DIRECTORY cmake include modules toolchains python/opbuilder/_runtime
  DESTINATION share/OpBuilder
  PATTERN __pycache__ EXCLUDE
)
install(FILES LICENSE DESTINATION share/OpBuilder)

# Only the presets set this.
if(_OPBUILDER_SET_UP)
  include(tests/set_up.cmake)
endif()

if(_OPBUILDER_SET_UP STREQUAL "demo")
  set(OpBuilder_DIR "${PROJECT_SOURCE_DIR}/cmake")
  # At this level, and before the example's project(), so that the compiler is ours to choose.
  find_package(OpBuilder REQUIRED)
  add_subdirectory(examples/cpu)
  add_custom_target(
    demo
    COMMAND
      "${CMAKE_COMMAND}" -E env --modify "PYTHONPATH=path_list_prepend:$<TARGET_FILE_DIR:softsign>"
      "${OpBuilder_PYTHON_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/examples/cpu/run.py"
    DEPENDS softsign
    VERBATIM
  )
else()
  add_subdirectory(kernels)
  enable_testing()
  add_subdirectory(tests)
endif()
