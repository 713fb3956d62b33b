# What a target needs on Windows, where a binary cannot say where its DLLs are.
_opbuilder_include(base/files base/json base/state base/tables explain/report probe/components
  probe/python probe/torch targets/libraries targets/module targets/properties targets/rpath
)

# The folders of the DLL that belongs to the import library <file>.
function(_opbuilder_dll_dirs_beside out file)
  string(MD5 key "${file}")
  _opbuilder_get(dll GLOBAL PROPERTY _opbuilder_dll_of.${key})
  if(NOT dll STREQUAL "")
    set(file "${dll}")
  endif()
  cmake_path(GET file PARENT_PATH folder)
  string(REGEX REPLACE "/lib(/x64)?$" "" root "${folder}")
  _opbuilder_glob(dirs "${root}" bin bin/x64)
  set(kept "")
  foreach(dir IN LISTS folder dirs)
    _opbuilder_glob(dlls "${dir}" "*.dll")
    if(NOT dlls STREQUAL "")
      list(APPEND kept "${dir}")
    endif()
  endforeach()
  set(${out} "${kept}" PARENT_SCOPE)
endfunction()

# The folders of the chosen toolkit's DLLs, for the components that follow.
function(_opbuilder_component_dll_dirs out)
  _opbuilder_load(toolkit)
  set(dirs "")
  foreach(name IN LISTS ARGN)
    _opbuilder_load_entry(part component ${name})
    foreach(part IN LISTS name part_needs)
      list(APPEND dirs ${toolkit_${part}_dll})
    endforeach()
  endforeach()
  list(TRANSFORM dirs REPLACE "/[^/]*$" "")
  list(REMOVE_DUPLICATES dirs)
  set(${out} "${dirs}" PARENT_SCOPE)
endfunction()

# The folders outside the project that hold the DLLs of <closure>. Torch registers its own.
function(_opbuilder_outside_dll_dirs out closure)
  set(components "")
  set(files "")
  foreach(item IN LISTS closure)
    if(item MATCHES "^(OpBuilder|CondaCUDA)::(.*)")
      list(APPEND components ${CMAKE_MATCH_2})
    elseif(TARGET "${item}")
      foreach(suffix IN ITEMS "" _RELEASE _NOCONFIG)
        _opbuilder_get(file TARGET "${item}" PROPERTY IMPORTED_LOCATION${suffix})
        list(APPEND files ${file})
      endforeach()
    elseif(IS_ABSOLUTE "${item}" AND item MATCHES "\\.lib$")
      list(APPEND files "${item}")
    endif()
  endforeach()
  _opbuilder_component_dll_dirs(dirs ${components})
  foreach(file IN LISTS files)
    _opbuilder_dll_dirs_beside(more "${file}")
    list(APPEND dirs ${more})
  endforeach()
  _opbuilder_environment_dirs(more dll)
  list(APPEND dirs ${more})
  list(REMOVE_DUPLICATES dirs)
  set(${out} "${dirs}" PARENT_SCOPE)
endfunction()

# Sets <out_built> to the build folders of the project's DLLs in <closure>, and <out_installed> to
# their places as seen from <target>'s, once installed.
function(_opbuilder_own_dll_dirs out_built out_installed target closure)
  _opbuilder_own_shared_libraries(built "${closure}")
  list(TRANSFORM built REPLACE ".+" "$<TARGET_FILE_DIR:\\0>")
  _opbuilder_rpath_to_own_libraries(installed ${target} "${closure}")
  list(TRANSFORM installed REPLACE "^\\$ORIGIN" ".")
  set(${out_built} "${built}" PARENT_SCOPE)
  set(${out_installed} "${installed}" PARENT_SCOPE)
endfunction()

# In place of an RPATH, lists the folders for the loader and for the check after linking.
function(_opbuilder_windows_set_search_path target closure)
  _opbuilder_load_only(python prefix)
  _opbuilder_outside_dll_dirs(outside "${closure}")
  _opbuilder_own_dll_dirs(built portable ${target} "${closure}")
  foreach(dir IN LISTS outside)
    # These hold in another environment too, as a wheel needs.
    cmake_path(IS_PREFIX python_prefix "${dir}" inside)
    if(inside AND NOT python_prefix STREQUAL "")
      file(RELATIVE_PATH relative "${python_prefix}" "${dir}")
      list(APPEND portable "{prefix}/${relative}")
    elseif(NOT SKBUILD OR SKBUILD_STATE STREQUAL "editable")
      list(APPEND portable "${dir}")
    elseif(dir MATCHES "/NVIDIA GPU Computing Toolkit/CUDA/v[^/]*(/.*)$")
      list(APPEND portable "{CUDA_PATH}${CMAKE_MATCH_1}")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES portable)
  # No path on Windows holds a *.
  list(JOIN outside "*" joined)
  list(PREPEND built "${joined}")
  list(JOIN built "*" joined)
  set_target_properties(
    ${target}
    PROPERTIES _OPBUILDER_DLL_DIRS "${portable}" _OPBUILDER_BUILD_DLL_DIRS "${joined}"
  )
  list(POP_FRONT built)
  set_property(TARGET ${target} PROPERTY _OPBUILDER_OWN_DLL_DIRS "${built}")
endfunction()

# The lines of a loader that register DLL folders and open the binary. A loader stands alone, so it
# gets a copy of _runtime/dlls.py.
function(_opbuilder_windows_loader_opening out target)
  _opbuilder_get(dirs TARGET ${target} PROPERTY _OPBUILDER_DLL_DIRS)
  _opbuilder_get(built TARGET ${target} PROPERTY _OPBUILDER_OWN_DLL_DIRS)
  # The first of them holds in the build tree, wherever that is.
  list(TRANSFORM built REPLACE ".+" "$<PATH:RELATIVE_PATH,\\0,$<TARGET_FILE_DIR:${target}>>")
  set(items "")
  foreach(dir IN LISTS built dirs)
    _opbuilder_json_string(dir "${dir}")
    _opbuilder_json_append(items "${dir}")
  endforeach()
  _opbuilder_code_for_loader(text dlls.py)
  set(${out} "${text}\n    library = open_binary(__name__, path, [${items}])" PARENT_SCOPE)
endfunction()

# Call once <target> is made. <type> is MODULE, SHARED or STATIC.
function(_opbuilder_windows_start_target target type)
  set_property(TARGET ${target} PROPERTY MSVC_RUNTIME_LIBRARY MultiThreadedDLL)
  if(type STREQUAL "SHARED" AND NOT DEFINED CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS)
    # As on Linux, so that the same sources need no __declspec.
    set_property(TARGET ${target} PROPERTY WINDOWS_EXPORT_ALL_SYMBOLS ON)
  elseif(type STREQUAL "MODULE")
    _opbuilder_python_library(library "${arg_PY_LIMITED_API}")
    if(library STREQUAL "")
      _opbuilder_load_only(python executable)
      _opbuilder_refuse("${target} needs Python's import library, and ${python_executable} has none in its folder libs."
        FIX "use a Python from conda or from its own installer, not an embedded one"
      )
    endif()
    # Python.h asks the linker for it by name.
    cmake_path(GET library PARENT_PATH folder)
    target_link_directories(${target} PRIVATE "${folder}")
    _opbuilder_link(${target} "${library}")
  endif()
  if(CMAKE_BUILD_TYPE STREQUAL "Debug")
    _opbuilder_note(STATUS
      "this is a Debug build, which is CMake's default with MSVC. For fast code, add -DCMAKE_BUILD_TYPE=Release"
    )
  endif()
endfunction()
