# Hands our choices to CMake's own language support.
_opbuilder_include(base/backends base/files base/inputs base/machine base/state base/systems
  enable/msvc probe/compiler probe/linking
)

# Caches <value> as <name>, unless the user has set it. It is marked, so that a later run can tell
# it from the user's.
function(_opbuilder_set_default name value)
  _opbuilder_read_choice(user ours ${name})
  if(user STREQUAL "")
    set(${name} "${value}" CACHE STRING "Chosen by OpBuilder" FORCE)
    set(_OPBUILDER_CHOSE_${name} "${value}" CACHE INTERNAL "")
  endif()
endfunction()

function(_opbuilder_compiler_description out language)
  set(
    ${out}
    "${CMAKE_BINARY_DIR}/CMakeFiles/${CMAKE_VERSION}/CMake${language}Compiler.cmake"
    PARENT_SCOPE
  )
endfunction()

# Makes CMake detect <language>'s compiler anew if any of the programs that follow has changed.
function(_opbuilder_forget_changed_compiler language)
  _opbuilder_stamp(stamp ${ARGN})
  string(MD5 stamp "${stamp}")
  if(NOT stamp STREQUAL "$CACHE{_OPBUILDER_${language}_STAMP}")
    _opbuilder_compiler_description(file ${language})
    file(REMOVE "${file}")
    set(_OPBUILDER_${language}_STAMP ${stamp} CACHE INTERNAL "")
  endif()
endfunction()

function(_opbuilder_set_cxx_compiler)
  _opbuilder_load(cxx)
  _opbuilder_set_default(CMAKE_CXX_COMPILER "${cxx_path}")
  _opbuilder_forget_changed_compiler(CXX "${cxx_path}")
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    _opbuilder_windows_prepare_cxx("${cxx_path}")
  endif()

  _opbuilder_c_compiler_beside(c_compiler "${cxx_path}")
  if(NOT c_compiler STREQUAL "" AND NOT CMAKE_C_COMPILER_LOADED)
    _opbuilder_set_default(CMAKE_C_COMPILER "${c_compiler}")
    _opbuilder_forget_changed_compiler(C "${c_compiler}")
  endif()
endfunction()

# qemu-user, with the C library that the chosen compiler links against.
function(_opbuilder_set_emulator)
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
    _opbuilder_set_default(CMAKE_CROSSCOMPILING_EMULATOR "${qemu};-L;${root}/")
  endif()
endfunction()

# The default architectures in a spelling that this CMake accepts while it detects nvcc.
function(_opbuilder_plain_architectures out)
  _opbuilder_load(archs)
  if(CMAKE_VERSION VERSION_LESS 4.1)
    list(TRANSFORM archs_list REPLACE "f" "")
    list(REMOVE_DUPLICATES archs_list)
  endif()
  set(${out} "${archs_list}" PARENT_SCOPE)
endfunction()

# Puts the back end's own launcher at the front of <launcher>.
function(_opbuilder_device_launcher out launcher)
  if(launcher STREQUAL "")
    set(launcher "$ENV{CMAKE_CUDA_COMPILER_LAUNCHER}")
  endif()
  _opbuilder_step(step launcher)
  cmake_language(CALL ${step} ${out} "${launcher}")
  return(PROPAGATE ${out})
endfunction()
