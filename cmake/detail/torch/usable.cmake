# Whether a torch that was found can be built against.
include_guard(GLOBAL)

# Sets <out> to what is wrong with the torch in the caller's torch_* variables, or to "".
function(_opbuilder_check_torch out)
  set(${out} "" PARENT_SCOPE)
  set(found "${torch_home} has torch ${torch_version}")
  set(upgrade "unpack a libtorch 2.1 or later in its place")
  set(reinstall "unpack the whole libtorch again")
  if(torch_version VERSION_LESS 2.1)
    if(NOT torch_installer STREQUAL "libtorch")
      _opbuilder_newer_torch_command(upgrade)
    endif()
    set(${out} "${found}, and 2.1 or later is needed.\nFix: ${upgrade}" PARENT_SCOPE)
    return()
  endif()

  _opbuilder_torch_library_in(c10 "${torch_root}" c10)
  _opbuilder_is_foreign_system(foreign)
  if(c10 STREQUAL "" AND foreign AND EXISTS "${torch_root}/lib/libc10.so")
    # It still tells which CUDA is wanted. Only linking it is refused.
    set(c10 "${torch_root}/lib/libc10.so")
  elseif(c10 STREQUAL "")
    _opbuilder_system_fact(names link c10)
    list(GET names 0 c10)
    string(PREPEND c10 "${torch_root}/lib/")
  endif()
  foreach(part IN ITEMS "${torch_header_dir}/ATen/ATen.h" "${c10}")
    if(NOT EXISTS "${part}")
      cmake_path(GET part FILENAME part)
      if(NOT torch_installer STREQUAL "libtorch")
        _opbuilder_reinstall_torch(reinstall)
      endif()
      set(${out} "${found}, but its ${part} is missing.\nFix: ${reinstall}" PARENT_SCOPE)
      return()
    endif()
  endforeach()

  # With a toolchain file of the user's, the interpreter's headers may serve a static library.
  if(torch_installer STREQUAL "libtorch" OR _OPBUILDER_CROSS_TOOLCHAIN)
    _opbuilder_elf_machine(machine "${torch_root}/lib/libc10.so")
    _opbuilder_target_machine(target)
    if(machine AND NOT machine STREQUAL target)
      set(fix "configure with -DTorch_DIR=<a libtorch for ${target}>/share/cmake/Torch")
      if(machine STREQUAL "aarch64")
        _opbuilder_own_path(toolchain toolchains/aarch64.cmake)
        _opbuilder_shell_join(toolchain --fresh --toolchain "${toolchain}")
        string(APPEND fix ", or with ${toolchain}")
      endif()
      set(
        ${out}
        "${found} for ${machine}, but the build is for ${target}.\nFix: ${fix}"
        PARENT_SCOPE
      )
    endif()
  endif()
endfunction()

# An interpreter's torch has been imported, but nothing has loaded a libtorch yet.
function(_opbuilder_warn_of_missing_libraries)
  _opbuilder_load_only(torch root missing)
  if(NOT torch_missing STREQUAL "")
    list(JOIN torch_missing ", " names)
    _opbuilder_note(
      WARNING
      "the libtorch in ${torch_root} needs ${names}, which neither it nor the system has.
Fix: copy them into ${torch_root}/lib, or use a libtorch that comes with its dependencies"
    )
  endif()
endfunction()
