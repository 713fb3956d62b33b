cmake_minimum_required(VERSION 3.25)
project(shapes CXX)
find_package(OpBuilder REQUIRED)

add_torch_library(
  shapes_core
  SHARED
  SOURCES
  src/core.cpp
  INCLUDE_DIRECTORIES
  src
)
add_torch_extension(
  circles
  SOURCES
  src/circles.cpp
  MODULE_NAME
  shapes._circles
  LIBRARIES
  shapes_core
)
add_torch_extension(
  squares
  SOURCES
  src/squares.cpp
  MODULE_NAME
  shapes._squares
  LIBRARIES
  shapes_core
)
# A wheel gets its Python files from scikit-build-core.
if(NOT SKBUILD)
  install(FILES python/shapes/__init__.py DESTINATION shapes)
endif()
