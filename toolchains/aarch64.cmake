#[=======================================================================[.rst:
aarch64
-------

::

  cmake -S . -B build --toolchain <OpBuilder>/toolchains/aarch64.cmake -DTorch_DIR=<an Arm libtorch>

Cross-compiles for Linux on 64-bit Arm. Makes the choices of ``conda.cmake`` among cross compilers
and cross toolkits, and runs tests through qemu-user if that is installed.
#]=======================================================================]

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)

include("${CMAKE_CURRENT_LIST_DIR}/../cmake/detail/include.cmake")
_opbuilder_include(entry/toolchain)
_opbuilder_cross_toolchain()
