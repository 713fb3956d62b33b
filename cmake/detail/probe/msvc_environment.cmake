# What MSVC needs outside a Developer Prompt, whose INCLUDE, LIB and PATH it otherwise depends on,
# and the flags that torch's headers need from it.
_opbuilder_include(base/files base/inputs base/state base/struct base/systems)

# Sets sdk_include, sdk_lib and sdk_bin to the folders that <compiler> needs. They are empty if the
# prompt was made for that very compiler, or if it is not of a Visual Studio.
function(_opbuilder_msvc_folders compiler)
  set(sdk_include "")
  set(sdk_lib "")
  set(sdk_bin "")
  _opbuilder_env(active INCLUDE)
  _opbuilder_forward_slashes(active "${active}")
  string(TOLOWER "${active}" active)
  if(compiler MATCHES "^(.*/MSVC/[0-9.]+)/bin/[^/]+/([^/]+)/[^/]+$")
    set(tools "${CMAKE_MATCH_1}")
    set(machine "${CMAKE_MATCH_2}")
    string(TOLOWER "${tools}/include" own)
    if(NOT own IN_LIST active)
      set(sdk_include "${tools}/include")
      set(sdk_lib "${tools}/lib/${machine}")
      cmake_path(GET compiler PARENT_PATH sdk_bin)
      _opbuilder_windows_sdk(kits version)
      if(NOT kits STREQUAL "")
        _opbuilder_glob(includes "${kits}/Include/${version}" ucrt um shared winrt)
        _opbuilder_glob(libraries "${kits}/Lib/${version}" ucrt/${machine} um/${machine})
        list(APPEND sdk_include ${includes})
        list(APPEND sdk_lib ${libraries})
        list(APPEND sdk_bin "${kits}/bin/${version}/${machine}")
      endif()
    endif()
  endif()
  return(PROPAGATE sdk_include sdk_lib sdk_bin)
endfunction()

# The newest Windows SDK that has its headers, or "".
function(_opbuilder_windows_sdk out_root out_version)
  set(header "Include/10.*/um/Windows.h")
  set(found "")
  if(CMAKE_HOST_WIN32)
    cmake_host_system_information(
      RESULT root
      QUERY WINDOWS_REGISTRY "HKLM/SOFTWARE/Microsoft/Windows Kits/Installed Roots"
      VALUE KitsRoot10
      VIEW BOTH
    )
    _opbuilder_forward_slashes(root "${root}")
    _opbuilder_glob(found "${root}" "${header}")
  endif()
  _opbuilder_program_files_glob(more "Windows Kits/10/${header}")
  list(APPEND found ${more})
  string(REGEX MATCH "^([^;]*)/Include/([^/;]*)/um/" ignored "${found}")
  set(${out_root} "${CMAKE_MATCH_1}" PARENT_SCOPE)
  set(${out_version} "${CMAKE_MATCH_2}" PARENT_SCOPE)
endfunction()

# Sets <out> to a struct of the environment variables that <compiler> needs.
function(_opbuilder_msvc_variables out compiler)
  _opbuilder_msvc_folders("${compiler}")
  set(names INCLUDE LIB PATH)
  set(kinds include lib bin)
  set(variables "")
  foreach(name kind IN ZIP_LISTS names kinds)
    _opbuilder_env(value ${name})
    string(REPLACE "\\;" "/;" value "${value}")
    list(PREPEND value ${sdk_${kind}})
    if(name STREQUAL "PATH" AND CMAKE_HOST_UNIX)
      string(REPLACE ";" ":" value "${value}")
    endif()
    _opbuilder_append_field(variables ${name} "${value}")
  endforeach()
  set(${out} "${variables}" PARENT_SCOPE)
endfunction()

function(_opbuilder_msvc_flags out)
  # /MD: torch uses the release runtime DLL, whose heap and containers a debug build does not share.
  # /bigobj: its templates overflow an object's sections. /utf-8: its copy of fmt insists.
  # The warnings are about its exported classes and its GCC pragmas.
  set(
    ${out}
    /MD
    /EHsc
    /bigobj
    /utf-8
    /Zc:__cplusplus
    /wd4251
    /wd4275
    /wd4068
    PARENT_SCOPE
  )
endfunction()

function(_opbuilder_nvcc_flags_for_msvc out)
  _opbuilder_load_only(toolkit version)
  _opbuilder_msvc_flags(flags)
  if(toolkit_version VERSION_GREATER_EQUAL 13)
    # CCCL 3 expects the standard preprocessor.
    list(APPEND flags /Zc:preprocessor)
  endif()
  list(JOIN flags "," flags)
  # Without --use-local-env, nvcc runs Visual Studio's script, which picks the newest toolset.
  set(flags "-Xcompiler=${flags}" --use-local-env)
  foreach(
    warning
    IN
    ITEMS
      base_class_has_different_dll_interface
      field_without_dll_interface
      dll_interface_conflict_none_assumed
      dll_interface_conflict_dllexport_assumed
  )
    list(APPEND flags -Xcudafe=--diag_suppress=${warning})
  endforeach()
  set(${out} "${flags}" PARENT_SCOPE)
endfunction()
