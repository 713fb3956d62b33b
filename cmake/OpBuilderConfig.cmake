#[=======================================================================[.rst:
OpBuilder
---------

::

  find_package(OpBuilder [REQUIRED] [QUIET] [COMPONENTS CUDA|SYCL]
               [OPTIONAL_COMPONENTS CUDA SYCL])

Finds torch, with ``CUDA`` a toolkit and a host compiler that fit it, and with ``SYCL`` Intel's
compiler. Enables the languages that are needed, and provides the modules ``TorchExtension`` and
``PrebuiltLibraries``. Call it at file scope.

Sets ``OpBuilder_CUDA_FOUND``, ``OpBuilder_SYCL_FOUND``, and the variables of ``TorchExtension``.
#]=======================================================================]

cmake_policy(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/detail/include.cmake")
_opbuilder_include(base/backends enable/languages entry/package)

_opbuilder_find_package()
if(NOT OpBuilder_FOUND)
  return()
endif()

if(NOT CMAKE_CXX_COMPILER_LOADED)
  _opbuilder_set_cxx_compiler()
  enable_language(CXX)
endif()
if(OpBuilder_CUDA_FOUND AND NOT CMAKE_CUDA_COMPILER_LOADED)
  _opbuilder_call_step(before_enabling)
  enable_language(CUDA)
  _opbuilder_call_step(after_enabling)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/../modules/TorchExtension.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/../modules/PrebuiltLibraries.cmake")

_opbuilder_add_module_path()
