# The toolchain file under `opbuilder run`. Build folders keep its path, so it must not move.
if(CMAKE_VERSION VERSION_LESS 3.25)
  return()
endif()
set(_OPBUILDER_RUN_PYTHON "$CACHE{_OPBUILDER_PYTHON}")
if(EXISTS "$ENV{_OPBUILDER_RUN_CHOICES}")
  include("$ENV{_OPBUILDER_RUN_CHOICES}")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/../../../toolchains/conda.cmake")
