#[=======================================================================[.rst:
SelectHostCompiler
------------------

::

  opbuilder_select_host_compiler(<var> [NVCC <path>] [OPTIONAL] [QUIET])

Sets ``<var>`` to a C++ compiler that nvcc accepts, and that fits torch if the interpreter has
one. It may be borrowed from another conda environment. Without ``NVCC``, the toolkit is the one
that ``FindCondaCUDA`` finds. Call it before CUDA is enabled::

  opbuilder_select_host_compiler(CMAKE_CUDA_HOST_COMPILER)

Also sets ``<var>_ID``, ``<var>_VERSION`` and ``<var>_NVCC_FLAGS``, which nvcc must be given.
If none fits it stops, or with ``OPTIONAL`` sets ``<var>`` to ``<var>-NOTFOUND``.
#]=======================================================================]

include_guard(GLOBAL)
cmake_policy(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../cmake/detail/include.cmake")
_opbuilder_include(backends/all base/state enable/commit explain/explain explain/record
  explain/report explain/summary
)
_opbuilder_register_backends()

function(opbuilder_select_host_compiler _result)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIONAL;QUIET" NVCC "")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    set(bad "${arg_UNPARSED_ARGUMENTS}${arg_KEYWORDS_MISSING_VALUES}")
    _opbuilder_refuse("opbuilder_select_host_compiler: bad argument '${bad}'."
      FIX "use NVCC <path>, OPTIONAL or QUIET"
    )
  endif()
  set(_opbuilder_quiet ${arg_QUIET})
  if(DEFINED arg_NVCC)
    set(CMAKE_CUDA_COMPILER "${arg_NVCC}")
  endif()

  _opbuilder_decide(it TORCH OPTIONAL HOST NVCC "${arg_NVCC}" COMPONENTS nvcc cudart crt)
  if(NOT arg_OPTIONAL)
    _opbuilder_refuse_if("${it_problem}")
  endif()
  _opbuilder_explain(why "${it_problem}")
  _opbuilder_write_record("${why_text}" "${why_fix}")
  if(NOT it_problem STREQUAL "")
    _opbuilder_note(STATUS "${why_text}" FIX "${why_fix}")
    set(${_result} "${_result}-NOTFOUND" PARENT_SCOPE)
    return()
  endif()

  _opbuilder_print_summary()
  _opbuilder_load(host)
  set(${_result} "${host_path}" PARENT_SCOPE)
  set(${_result}_ID "${host_id}" PARENT_SCOPE)
  set(${_result}_VERSION "${host_version}" PARENT_SCOPE)
  set(${_result}_NVCC_FLAGS "${host_nvcc_flags}" PARENT_SCOPE)
endfunction()
