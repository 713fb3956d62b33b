# Makes MSVC work outside a Developer Prompt.
_opbuilder_include(base/files base/inputs base/state base/systems enable/commit enable/languages
  probe/ccbin probe/msvc_environment
)

# Puts the same folders on the command lines of <language>, since the build tool starts afresh.
function(_opbuilder_name_msvc_folders language compiler)
  _opbuilder_msvc_folders("${compiler}")
  if(NOT sdk_include STREQUAL "")
    _opbuilder_set_default(CMAKE_${language}_STANDARD_INCLUDE_DIRECTORIES "${sdk_include}")
  endif()
  if(language STREQUAL "CXX" AND NOT sdk_lib STREQUAL "")
    link_directories(${sdk_lib})
  endif()
endfunction()

# Call before CXX is enabled with <compiler>.
function(_opbuilder_windows_prepare_cxx compiler)
  _opbuilder_msvc_variables(variables "${compiler}")
  _opbuilder_export_variables("${variables}")
  foreach(language IN ITEMS C CXX RC)
    _opbuilder_name_msvc_folders(${language} "${compiler}")
  endforeach()
  if(NOT CMAKE_C_COMPILER_LOADED)
    _opbuilder_set_default(CMAKE_C_COMPILER "${compiler}")
  endif()
  # CMake finds the resource compiler on PATH, and keeps only its name.
  _opbuilder_msvc_folders("${compiler}")
  _opbuilder_folder_with(folder rc.exe "${sdk_bin}")
  if(NOT folder STREQUAL "")
    _opbuilder_set_default(CMAKE_RC_COMPILER "${folder}/rc.exe")
  endif()
  # With MSVC, CMake's default is Debug, which optimises nothing.
  if(NOT DEFINED CMAKE_BUILD_TYPE AND NOT DEFINED ENV{CMAKE_BUILD_TYPE})
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build")
  endif()
endfunction()

# Call before CUDA is enabled with the host compiler <compiler>.
function(_opbuilder_windows_prepare_cuda compiler)
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    _opbuilder_msvc_variables(variables "${compiler}")
    _opbuilder_export_variables("${variables}")
    _opbuilder_name_msvc_folders(CUDA "${compiler}")
  endif()
endfunction()

# As _opbuilder_device_launcher(), with no shell. The variables keep their values from configure
# time, less any -ccbin.
function(_opbuilder_windows_nvcc_launcher out launcher)
  _opbuilder_load(host)
  if(NOT launcher MATCHES ";NVCC_PREPEND_FLAGS=" AND NOT host_origin STREQUAL "nvcc_default")
    set(assignments "")
    foreach(name IN ITEMS NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS)
      _opbuilder_env(flags ${name})
      _opbuilder_split_ccbin(ignored flags "${flags}")
      string(STRIP "${flags}" flags)
      list(APPEND assignments "${name}=${flags}")
    endforeach()
    if(host_nvcc_flags)
      string(APPEND assignments " ${host_nvcc_flags}")
    endif()
    list(PREPEND launcher "${CMAKE_COMMAND}" -E env ${assignments})
  endif()
  set(${out} "${launcher}" PARENT_SCOPE)
endfunction()
