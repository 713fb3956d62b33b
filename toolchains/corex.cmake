#[=======================================================================[.rst:
corex
-----

::

  cmake -S . -B build --toolchain <OpBuilder>/toolchains/corex.cmake

As ``conda.cmake``, for Iluvatar's CoreX, which must be there and fit torch.
#]=======================================================================]

set(OPBUILDER_BACKEND corex)
include("${CMAKE_CURRENT_LIST_DIR}/conda.cmake")
