#[=======================================================================[.rst:
PrebuiltLibraries
-----------------

::

  opbuilder_find_prebuilt(<target> PATTERNS <glob>... [PATHS <dir>...] [PACKAGES <name>...]
                          [SDK <back end>] [OPTIONAL] [QUIET])

Finds shared libraries by the patterns of their file names, and makes an imported target that links
them with the right RPATH. It looks in ``PATHS``, in the Python ``PACKAGES``, in the ``SDK``, and in
the environment. If a pattern matches nothing, it stops and lists where it looked.

Sets ``<target>_FOUND`` and ``<target>_FILES``. ``find_package(OpBuilder)`` includes this module.
#]=======================================================================]

include_guard(GLOBAL)
cmake_policy(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../cmake/detail/include.cmake")
_opbuilder_include(backends/all explain/report)
_opbuilder_register_backends()

function(opbuilder_find_prebuilt _target)
  _opbuilder_include(targets/prebuilt targets/prebuilt_folders)
  set(caller "opbuilder_find_prebuilt(${_target})")
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIONAL;QUIET" SDK "PATTERNS;PATHS;PACKAGES")
  _opbuilder_check_prebuilt_arguments("${caller}" "${_target}")
  set(_opbuilder_quiet ${arg_QUIET})

  _opbuilder_prebuilt_folders(folders places)
  _opbuilder_match_prebuilt(files "${caller}" "${folders}" "${places}")
  if(NOT files STREQUAL "")
    _opbuilder_define_prebuilt_target(${_target} "${files}" "${folders}")
    list(JOIN files " " text)
    _opbuilder_note(STATUS "${_target} is ${text}")
  endif()
  string(COMPARE NOTEQUAL "${files}" "" found)
  set(${_target}_FOUND ${found} PARENT_SCOPE)
  set(${_target}_FILES "${files}" PARENT_SCOPE)
endfunction()
