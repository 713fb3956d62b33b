#[=======================================================================[.rst:
conda
-----

::

  cmake -S . -B build --toolchain <OpBuilder>/toolchains/conda.cmake

Chooses the C and C++ compilers, nvcc, its host compiler and the architectures before
``project()``, by the rules of ``find_package(OpBuilder)``, and sets ``OpBuilder_DIR``.
It serves venvs as well as conda environments.
#]=======================================================================]

include("${CMAKE_CURRENT_LIST_DIR}/../cmake/detail/include.cmake")
_opbuilder_include(entry/toolchain)
_opbuilder_toolchain()
