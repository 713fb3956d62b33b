# Finds and identifies MSVC and clang-cl, the compilers whose C++ ABI is that of torch on Windows.
include_guard(GLOBAL)

# The folders of cl.exe in each Visual Studio, the newest toolset first, and of LLVM.
function(_opbuilder_windows_compiler_folders out)
  _opbuilder_msvc_machine(machine)
  set(tools "VC/Tools/MSVC/*/bin/Host${machine}/${machine}")
  _opbuilder_program_files_glob(found "Microsoft Visual Studio/*/*/${tools}")

  # Only the installer knows of one on another drive.
  _opbuilder_program_files_glob(vswhere "Microsoft Visual Studio/Installer/vswhere.exe")
  if(NOT vswhere STREQUAL "")
    list(GET vswhere 0 vswhere)
    _opbuilder_ask_once(
      where
      "${vswhere}"
      -products
      *
      -property
      installationPath
      -utf8
    )
    _opbuilder_forward_slashes(where_output "${where_output}")
    string(REGEX MATCHALL "[^\r\n]+" installations "${where_output}")
    foreach(installation IN LISTS installations)
      _opbuilder_glob(more "${installation}" "${tools}")
      list(APPEND found ${more})
    endforeach()
  endif()
  list(REMOVE_DUPLICATES found)
  list(TRANSFORM found REPLACE "^.*/MSVC/([0-9.]+)/.*$" "\\1|\\0")
  list(SORT found COMPARE NATURAL ORDER DESCENDING)
  list(TRANSFORM found REPLACE "^[0-9.]+\\|" "")
  _opbuilder_program_files_glob(llvm LLVM/bin)
  set(${out} ${found} ${llvm} PARENT_SCOPE)
endfunction()

# The build's CPU as Microsoft's tools spell it.
function(_opbuilder_msvc_machine out)
  _opbuilder_target_machine(machine)
  string(REPLACE x86_64 x64 machine "${machine}")
  string(REPLACE aarch64 arm64 machine "${machine}")
  set(${out} "${machine}" PARENT_SCOPE)
endfunction()

# As _opbuilder_posix_ask_compiler(). `untried` marks one that cannot run on this system.
function(_opbuilder_windows_ask_compiler out compiler)
  set(id "")
  set(version "")
  set(machine "")
  set(fault "")
  set(untried FALSE)
  _opbuilder_is_foreign_system(foreign)
  if(compiler MATCHES "/clang-cl[^/]*$")
    _opbuilder_ask_once(banner "${compiler}" --version)
  elseif(compiler MATCHES "/[cC][lL](\\.[eE][xX][eE])?$")
    _opbuilder_ask_once(banner "${compiler}")
  else()
    set(fault "is neither MSVC nor clang-cl, so it cannot link torch on Windows")
  endif()

  if(NOT fault STREQUAL "")
    # It was not asked.
  elseif(banner_output MATCHES "clang version ([0-9]+\\.[0-9]+)")
    set(id Clang)
    set(version ${CMAKE_MATCH_1})
  elseif(banner_output MATCHES "(1[0-9]\\.[0-9][0-9])\\.[0-9]+([^\n]*)")
    # The words around the numbers are in the user's language.
    set(id MSVC)
    set(version ${CMAKE_MATCH_1})
    string(REGEX MATCH "x64|x86|ARM64" machine "${CMAKE_MATCH_2}")
  elseif(foreign AND compiler MATCHES "/MSVC/14\\.([0-9]+)[.0-9]*/bin/[^/]+/([^/]+)/[^/]+$")
    set(id MSVC)
    set(version 19.${CMAKE_MATCH_1})
    set(machine ${CMAKE_MATCH_2})
    set(untried TRUE)
  else()
    _opbuilder_first_error(error "${banner_output}")
    string(STRIP "does not tell its version (${banner_status}) ${error}" fault)
  endif()
  _opbuilder_machine_name(machine "${machine}")
  _opbuilder_json_object(
    ${out}
    "id=${id}"
    "version=${version}"
    "fault=${fault}"
    "machine=${machine}"
    "untried:BOOL=${untried}"
    "glibcxx="
    "glibc_minor="
    "libcxx:BOOL="
  )
  return(PROPAGATE ${out})
endfunction()
