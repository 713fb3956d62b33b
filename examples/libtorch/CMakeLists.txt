cmake_minimum_required(VERSION 3.25)
project(libtorch_ops CXX)
find_package(OpBuilder REQUIRED)
add_torch_library(ops SHARED SOURCES ops.cpp)

add_executable(app app.cpp)
target_link_libraries(app PRIVATE ops)
install(TARGETS app)
