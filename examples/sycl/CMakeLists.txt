cmake_minimum_required(VERSION 3.25)
project(hypot CXX)
find_package(OpBuilder REQUIRED COMPONENTS SYCL)
add_torch_extension(hypot SOURCES hypot.cpp hypot_kernel.sycl)
