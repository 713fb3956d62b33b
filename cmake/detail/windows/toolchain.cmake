# What toolchains/windows-conda.cmake does.
include_guard(GLOBAL)

macro(_opbuilder_windows_toolchain)
  if(NOT DEFINED CMAKE_MSVC_RUNTIME_LIBRARY)
    # Torch's, for the project's other targets too.
    set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreadedDLL)
  endif()
  _opbuilder_toolchain()
endmacro()
