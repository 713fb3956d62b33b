cmake_minimum_required(VERSION 3.25)
project(portable CXX)
find_package(OpBuilder REQUIRED)
add_torch_extension(
  portable
  SOURCES
  portable.cpp
  TORCH_STABLE_ABI
  2.10
  PY_LIMITED_API
  3.10
)
