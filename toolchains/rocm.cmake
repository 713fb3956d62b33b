#[=======================================================================[.rst:
rocm
----

::

  cmake -S . -B build --toolchain <OpBuilder>/toolchains/rocm.cmake

As ``conda.cmake``, for AMD's ROCm, which must be there and fit torch.
#]=======================================================================]

set(OPBUILDER_BACKEND rocm)
include("${CMAKE_CURRENT_LIST_DIR}/conda.cmake")
