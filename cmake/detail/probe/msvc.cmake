# Finds and identifies MSVC and clang-cl, the compilers whose C++ ABI is that of torch on Windows.
#
# Versions are those of cl.exe: 19.2x came with Visual Studio 2019, 19.3x and 19.4x with 2022, and
# 19.5x with 2026.
_opbuilder_include(base/files base/machine base/run base/state base/struct base/systems base/text)

# The folders of cl.exe in each Visual Studio, the newest toolset first, and of LLVM.
function(_opbuilder_windows_compiler_folders out)
  _opbuilder_msvc_machine(machine)
  set(tools "VC/Tools/MSVC/*/bin/Host${machine}/${machine}")
  _opbuilder_program_files_glob(found "Microsoft Visual Studio/*/*/${tools}")

  # Only the installer knows of one on another drive.
  _opbuilder_program_files_glob(vswhere "Microsoft Visual Studio/Installer/vswhere.exe")
  if(NOT vswhere STREQUAL "")
    list(GET vswhere 0 vswhere)
    _opbuilder_ask_once(where "${vswhere}" -products * -property installationPath -utf8)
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
  if(compiler MATCHES "/clang-cl[^/]*$")
    _opbuilder_ask_once(banner "${compiler}" --version)
  elseif(compiler MATCHES "/[cC][lL](\\.[eE][xX][eE])?$")
    _opbuilder_ask_once(banner "${compiler}")
  else()
    _opbuilder_struct(${out} verdict=not_msvc)
    return(PROPAGATE ${out})
  endif()

  set(machine "")
  _opbuilder_is_foreign_system(foreign)
  if(banner_output MATCHES "clang version ([0-9]+\\.[0-9]+)")
    _opbuilder_struct(facts id=Clang version=${CMAKE_MATCH_1})
  elseif(banner_output MATCHES "(1[0-9]\\.[0-9][0-9])\\.[0-9]+([^\n]*)")
    # The words around the numbers are in the user's language.
    _opbuilder_struct(facts id=MSVC version=${CMAKE_MATCH_1})
    string(REGEX MATCH "x64|x86|ARM64" machine "${CMAKE_MATCH_2}")
  elseif(foreign AND compiler MATCHES "/MSVC/14\\.([0-9]+)[.0-9]*/bin/[^/]+/([^/]+)/[^/]+$")
    _opbuilder_struct(facts id=MSVC version=19.${CMAKE_MATCH_1} untried=TRUE)
    set(machine ${CMAKE_MATCH_2})
  else()
    _opbuilder_first_error(error "${banner_output}")
    _opbuilder_struct(facts verdict=no_version "status=${banner_status}" error)
  endif()
  _opbuilder_machine_name(machine "${machine}")
  _opbuilder_struct(${out} "${facts}" machine)
  return(PROPAGATE ${out})
endfunction()

# Sets <out_oldest> and <out_newest> to the versions that the toolkit's header accepts, or to "".
function(_opbuilder_nvcc_msvc_limits out_oldest out_newest)
  _opbuilder_load_only(toolkit crt_headers)
  # Its message may name a Visual Studio whose later compilers the condition refuses.
  set(header "${toolkit_crt_headers}/crt/host_config.h")
  _opbuilder_read_match(oldest "${header}" "#if +\\(?_MSC_VER *< *([0-9]+)" ""
  )
  _opbuilder_read_match(newest "${header}" "\\|\\| *\\(?_MSC_VER *(>=? *[0-9]+)" "")
  if(newest MATCHES "^>= *([0-9]+)")
    math(EXPR newest "${CMAKE_MATCH_1} - 1")
  endif()
  string(REGEX REPLACE "^[> ]*(..)(..)$" "\\1.\\2" ${out_oldest} "${oldest}")
  string(REGEX REPLACE "^[> ]*(..)(..)$" "\\1.\\2" ${out_newest} "${newest}")
  return(PROPAGATE ${out_oldest} ${out_newest})
endfunction()

function(_opbuilder_oldest_msvc_for_torch out)
  _opbuilder_load_only(torch cxx_standard)
  set(${out} 19.20 PARENT_SCOPE)
  if(torch_cxx_standard GREATER_EQUAL 20)
    # The first with /std:c++20.
    set(${out} 19.29 PARENT_SCOPE)
  endif()
endfunction()
