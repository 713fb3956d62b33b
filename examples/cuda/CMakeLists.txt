cmake_minimum_required(VERSION 3.25)
project(axpy CXX)
find_package(OpBuilder REQUIRED COMPONENTS CUDA)
add_torch_extension(axpy SOURCES axpy.cpp axpy_kernel.cu)
