#[=======================================================================[.rst:
clang
-----

::

  cmake -S . -B build --toolchain <OpBuilder>/toolchains/clang.cmake

As ``conda.cmake``, with Clang in nvcc's place.
#]=======================================================================]

set(OPBUILDER_BACKEND clang)
include("${CMAKE_CURRENT_LIST_DIR}/conda.cmake")
