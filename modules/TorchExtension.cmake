#[=======================================================================[.rst:
TorchExtension
--------------

Builds extensions and libraries against the torch of one interpreter, or libraries against a
libtorch. ``find_package(OpBuilder)`` includes this module. Used alone, it checks the compilers that
the project has enabled, CUDA's included, and changes none of them.

::

  add_torch_extension(<target> SOURCES <file>... [MODULE_NAME <pkg._C>] [NO_LOADER] [STUBS]
                      [PY_LIMITED_API <python version>] [<options>])
  add_torch_library(<target> STATIC|SHARED SOURCES <file>... [<options>])
  opbuilder_target_sources(<target> SOURCES <file>... [CUDA_ARCHITECTURES <arch>...]
                           [ISAS <isa>...])

  <options>: [DESTINATION <dir>] [LIBRARIES <target|name|path>...] [INCLUDE_DIRECTORIES <dir>...]
             [DEFINITIONS <def>...] [CXX_OPTIONS <flag>...] [CUDA_OPTIONS <flag>...]
             [CUDA_ARCHITECTURES <arch>...] [SEPARABLE_COMPILATION] [WITH_CUDA] [NO_OPENMP]
             [SYCL_OPTIONS <flag>...] [WITH_SYCL] [TORCH_STABLE_ABI <torch version>]

docs/reference/cmake.md describes each, with the imported targets and the result variables.
#]=======================================================================]

cmake_policy(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../cmake/detail/include.cmake")
_opbuilder_include(base/backends enable/languages entry/package explain/report targets/arguments
  targets/install targets/isas targets/module targets/sources targets/stable targets/start
)

_opbuilder_require_torch(_opbuilder_with_cuda)
if(NOT CMAKE_CXX_COMPILER_LOADED)
  _opbuilder_set_cxx_compiler()
  enable_language(CXX)
endif()
if(_opbuilder_with_cuda)
  _opbuilder_call_step(adjust_language)
endif()
_opbuilder_publish(${_opbuilder_with_cuda})
unset(_opbuilder_with_cuda)

include_guard(GLOBAL)

function(add_torch_extension target)
  set(caller "add_torch_extension(${target})")
  _opbuilder_parse_target_arguments("${caller}" 1 "NO_LOADER;STUBS" "MODULE_NAME;PY_LIMITED_API")
  _opbuilder_require_python("${caller}")
  if(NOT DEFINED arg_MODULE_NAME)
    set(arg_MODULE_NAME "${target}")
  endif()
  _opbuilder_check_module_name("${caller}" "${arg_MODULE_NAME}")
  if(NOT DEFINED arg_DESTINATION)
    set(arg_DESTINATION .)
    if(arg_MODULE_NAME MATCHES "^(.*)\\.")
      string(REPLACE . / arg_DESTINATION "${CMAKE_MATCH_1}")
    endif()
  endif()

  _opbuilder_start_target(${target} MODULE)
  if(DEFINED arg_PY_LIMITED_API)
    _opbuilder_use_limited_api(${target} "${arg_PY_LIMITED_API}")
  endif()
  _opbuilder_make_module(${target} "${arg_MODULE_NAME}" ${arg_NO_LOADER})
  _opbuilder_ship_target(${target})
endfunction()

function(add_torch_library target)
  set(caller "add_torch_library(${target})")
  if(ARGC LESS 2 OR NOT ARGV1 MATCHES "^(STATIC|SHARED)$")
    _opbuilder_refuse("${caller}: the kind of library is missing."
      FIX "write STATIC or SHARED after its name"
    )
  endif()
  _opbuilder_parse_target_arguments("${caller}" 2 "" "")

  _opbuilder_start_target(${target} ${ARGV1})
  if(ARGV1 STREQUAL "SHARED")
    _opbuilder_ship_target(${target})
  elseif(DEFINED arg_DESTINATION)
    install(TARGETS ${target} ARCHIVE DESTINATION "${arg_DESTINATION}")
  endif()
endfunction()

function(opbuilder_target_sources target)
  set(caller "opbuilder_target_sources(${target})")
  _opbuilder_parse_arguments("${caller}" 1 "" "" "SOURCES;CUDA_ARCHITECTURES;ISAS")
  _opbuilder_require_our_target("${caller}" "${target}")
  if(DEFINED arg_ISAS OR "ISAS" IN_LIST arg_KEYWORDS_MISSING_VALUES)
    _opbuilder_add_isa_sources("${caller}" ${target} "${arg_SOURCES}" "${arg_ISAS}")
    return()
  endif()
  _opbuilder_add_sources(${target} arg_SOURCES)
  if(DEFINED arg_CUDA_ARCHITECTURES)
    _opbuilder_include(targets/device_code)
    _opbuilder_set_source_architectures(${target} "${arg_SOURCES}" "${arg_CUDA_ARCHITECTURES}")
  endif()
endfunction()
