# The DLLs of a toolkit's components. Elsewhere than on Windows there are none.
include_guard(GLOBAL)

# The DLL that will load for the component in the caller's part_* variables, or "".
# Torch's wheels bring copies of their own, and a process loads one DLL of each name.
function(_opbuilder_component_dll out loaded dirs)
  list(FILTER loaded INCLUDE REGEX "\\.dll$")
  list(TRANSFORM loaded REPLACE "/[^/]*$" "")
  list(REMOVE_DUPLICATES loaded)
  _opbuilder_library_file(${out} dll "${part_library}" "${loaded};${dirs}")
  return(PROPAGATE ${out})
endfunction()

# The folders of the chosen toolkit's DLLs, for the components that follow.
function(_opbuilder_component_dll_dirs out)
  _opbuilder_load(toolkit)
  set(dirs "")
  foreach(name IN LISTS ARGN)
    _opbuilder_load_component(${name})
    foreach(part IN LISTS name part_needs)
      list(APPEND dirs ${toolkit_${part}_dll})
    endforeach()
  endforeach()
  list(TRANSFORM dirs REPLACE "/[^/]*$" "")
  list(REMOVE_DUPLICATES dirs)
  set(${out} "${dirs}" PARENT_SCOPE)
endfunction()

# NVRTC opens its builtins by name at its first compile, long after the import.
function(_opbuilder_check_nvrtc_builtins)
  _opbuilder_load_only(toolkit nvrtc_dll)
  if(toolkit_nvrtc_dll STREQUAL "")
    return()
  endif()
  cmake_path(GET toolkit_nvrtc_dll PARENT_PATH folder)
  _opbuilder_library_file(builtins dll nvrtc-builtins "${folder}")
  if(builtins STREQUAL "")
    _opbuilder_do(complete_command fix nvrtc)
    set(text "${folder} holds NVRTC but no nvrtc-builtins DLL, so NVRTC can compile nothing.")
    string(APPEND text "\nFix: ${fix} --force-reinstall")
    _opbuilder_record_finding(warning nvrtc "${text}")
    _opbuilder_note(STATUS "${text}")
  endif()
endfunction()
