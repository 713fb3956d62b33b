# The CPU that the build is for.
_opbuilder_include(base/state)

# One spelling for each CPU: Linux's.
function(_opbuilder_machine_name out name)
  string(TOLOWER "${name}" name)
  string(REGEX REPLACE "^(amd64|x64)$" x86_64 name "${name}")
  string(REGEX REPLACE "^arm64$" aarch64 name "${name}")
  string(REGEX REPLACE "^powerpc" ppc name "${name}")
  set(${out} "${name}" PARENT_SCOPE)
endfunction()

function(_opbuilder_host_machine out)
  _opbuilder_load_only(host_cpu name)
  if(NOT host_cpu_known)
    # CMAKE_HOST_SYSTEM_PROCESSOR is not set in a script.
    cmake_host_system_information(RESULT name QUERY OS_PLATFORM)
    _opbuilder_machine_name(host_cpu_name "${name}")
    _opbuilder_save(host_cpu name)
  endif()
  set(${out} "${host_cpu_name}" PARENT_SCOPE)
endfunction()

# Sets <out> to the CPU that is being cross-compiled for, or to "" if it is this machine's.
function(_opbuilder_foreign_machine out)
  set(${out} "" PARENT_SCOPE)
  if(CMAKE_CROSSCOMPILING)
    _opbuilder_host_machine(host)
    _opbuilder_machine_name(target "${CMAKE_SYSTEM_PROCESSOR}")
    if(NOT target STREQUAL host)
      set(${out} "${target}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

# The cross build's CPU, else the interpreter's, else this machine's.
function(_opbuilder_target_machine out)
  _opbuilder_foreign_machine(machine)
  _opbuilder_load_only(python machine)
  if(machine STREQUAL "")
    _opbuilder_machine_name(machine "${python_machine}")
  endif()
  if(machine STREQUAL "")
    _opbuilder_host_machine(machine)
  endif()
  set(${out} "${machine}" PARENT_SCOPE)
endfunction()
