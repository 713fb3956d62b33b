#[=======================================================================[.rst:
windows-conda
-------------

::

  cmake -S . -B build -G Ninja --toolchain <OpBuilder>/toolchains/windows-conda.cmake

Makes the choices of ``conda.cmake`` for Windows: a toolkit in conda's ``Library``, in NVIDIA's
wheels or from its installer, and an MSVC that fits it, with no Developer Prompt. On another system
it looks at a Windows tree as a cross build would.
#]=======================================================================]

if(NOT CMAKE_HOST_WIN32)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_SYSTEM_PROCESSOR AMD64)
  set(CMAKE_CROSSCOMPILING TRUE)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/../cmake/detail/include.cmake")
_opbuilder_include(entry/toolchain)
_opbuilder_windows_toolchain()
