cmake_minimum_required(VERSION 3.25)
project(softsign CXX)
find_package(OpBuilder REQUIRED)
add_torch_extension(softsign SOURCES softsign.cpp)
