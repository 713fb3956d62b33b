# What a toolchain file for another CPU does, once it has set CMAKE_SYSTEM_PROCESSOR.
include_guard(GLOBAL)

macro(_opbuilder_cross_toolchain)
  # CMake sets this only after it has read the toolchain file.
  set(CMAKE_CROSSCOMPILING TRUE)
  set(_OPBUILDER_CROSS_TOOLCHAIN TRUE)
  _opbuilder_toolchain()
  _opbuilder_offer_emulator()
endmacro()

# qemu-user, with the C library that the chosen compiler links against.
function(_opbuilder_offer_emulator)
  _opbuilder_load(cxx)
  _opbuilder_foreign_machine(machine)
  if(NOT cxx_known OR NOT machine OR NOT "$ENV{CMAKE_CROSSCOMPILING_EMULATOR}" STREQUAL "")
    return()
  endif()
  _opbuilder_locate_program(qemu qemu-${machine})
  _opbuilder_cached_answer(libc "${cxx_path}" "^(/[^\n]*)" -print-file-name=libc.so.6)
  if(NOT qemu STREQUAL "" AND EXISTS "${libc}")
    file(REAL_PATH "${libc}" libc)
    string(REGEX REPLACE "(/usr)?/lib(64)?(/[^/]*-linux-gnu)?/[^/]*$" "" root "${libc}")
    if(NOT "${CMAKE_SYSROOT}" STREQUAL "")
      set(root "${CMAKE_SYSROOT}")
    endif()
    _opbuilder_offer(CMAKE_CROSSCOMPILING_EMULATOR "${qemu};-L;${root}/")
  endif()
endfunction()
