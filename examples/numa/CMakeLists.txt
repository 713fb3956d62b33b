cmake_minimum_required(VERSION 3.25)
project(numa_ops CXX)
find_package(OpBuilder REQUIRED)
add_torch_extension(numa_ops SOURCES numa_ops.cpp LIBRARIES numa)
