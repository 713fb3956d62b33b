# Finds the libraries that LIBRARIES gives only by name.
_opbuilder_include(base/files base/links base/state base/systems explain/installers explain/report
  probe/torch targets/properties
)

# Sets <out> to the file for -l<name>, to <name> if the linker will find it, or to "".
function(_opbuilder_find_library out target name)
  _opbuilder_load_only(torch root)
  _opbuilder_get(given TARGET ${target} PROPERTY LINK_DIRECTORIES)
  _opbuilder_environment_dirs(own lib)
  _opbuilder_target_variable(implicit ${target} CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
  set(dirs ${given} "${torch_root}/lib" ${own})
  _opbuilder_load_only(backend toolkit)
  if(backend_toolkit STREQUAL "sdk")
    # Its libraries have names of their own, such as rocblas.
    _opbuilder_load_only(toolkit library_dirs)
    list(APPEND dirs ${toolkit_library_dirs})
  endif()
  _opbuilder_system_fact(shared link "${name}")
  _opbuilder_system_fact(static static "${name}")
  # As for the linker, a static library comes before one that has only a versioned name.
  list(INSERT shared 1 ${static})
  foreach(dir IN LISTS dirs)
    _opbuilder_glob(found "${dir}" ${shared})
    if(NOT found STREQUAL "")
      list(GET found 0 ${out})
      return(PROPAGATE ${out})
    endif()
  endforeach()

  set(${out} "${name}" PARENT_SCOPE)
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    _opbuilder_forward_slashes(implicit "$ENV{LIB}")
  else()
    # CMake's list has these too, but not one with a blank in it.
    string(REPLACE ":" ";" more "$ENV{LIBRARY_PATH}")
    list(APPEND implicit ${more})
  endif()
  foreach(file IN LISTS static ITEMS "lib${name}.so" "lib${name}.tbd")
    _opbuilder_folder_with(folder "${file}" "${implicit}")
    if(NOT folder STREQUAL "")
      return()
    endif()
  endforeach()

  _opbuilder_get(_opbuilder_library TARGET ${target} PROPERTY "_OPBUILDER_FOUND_${name}")
  _opbuilder_get(options TARGET ${target} PROPERTY LINK_OPTIONS)
  _opbuilder_get(items TARGET ${target} PROPERTY LINK_LIBRARIES)
  if(_opbuilder_library)
    set(${out} "${_opbuilder_library}" PARENT_SCOPE)
  elseif(
    NOT ";${options};${items}" MATCHES "[;:, ](-L|--library-path|@)"
    AND NOT given MATCHES "\\$<"
  )
    set(${out} "" PARENT_SCOPE)
  endif()
endfunction()

# Runs at the end of <target>'s own directory, whose search paths and imported targets are local.
function(_opbuilder_look_up_library_names target)
  _opbuilder_get(names TARGET ${target} PROPERTY _OPBUILDER_LIBRARY_NAMES)
  foreach(name IN LISTS names)
    if(TARGET "${name}")
      list(REMOVE_ITEM names "${name}")
    else()
      unset(_opbuilder_library)
      find_library(_opbuilder_library "${name}" NO_CACHE)
      set_property(TARGET ${target} PROPERTY "_OPBUILDER_FOUND_${name}" "${_opbuilder_library}")
    endif()
  endforeach()
  set_property(TARGET ${target} PROPERTY _OPBUILDER_LIBRARY_NAMES "${names}")
endfunction()

# Replaces each bare name from LIBRARIES with its file.
function(_opbuilder_resolve_library_names target)
  _opbuilder_get(names TARGET ${target} PROPERTY _OPBUILDER_LIBRARY_NAMES)
  foreach(name IN LISTS names)
    if(TARGET "${name}")
      continue()
    endif()
    _opbuilder_find_library(path ${target} "${name}")
    if(path STREQUAL "")
      _opbuilder_refuse_library(${target} "${name}")
    elseif(NOT IS_ABSOLUTE "${path}")
      continue()
    endif()
    foreach(property IN ITEMS LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
      _opbuilder_get(items TARGET ${target} PROPERTY ${property})
      string(REPLACE ";${name};" ";${path};" items ";${items};")
      string(REGEX REPLACE "^;|;$" "" items "${items}")
      set_property(TARGET ${target} PROPERTY ${property} "${items}")
    endforeach()

    # The header that belongs to this copy must beat the system's.
    cmake_path(GET path PARENT_PATH folder)
    _opbuilder_glob(headers "${folder}/../include" "${name}.h" "${name}")
    if(NOT headers STREQUAL "")
      _opbuilder_link_folder(links library "" ${headers})
      target_include_directories(${target} SYSTEM PUBLIC "$<BUILD_INTERFACE:${links}>")
    endif()
  endforeach()
endfunction()

function(_opbuilder_refuse_library target name)
  _opbuilder_environment_dirs(dirs lib)
  list(APPEND dirs "the compiler's and CMake's own folders")
  list(JOIN dirs "\n  " dirs)
  set(redhat_name "${name}-devel")
  if(name STREQUAL "numa")
    set(redhat_name numactl-devel)
  endif()
  _opbuilder_native_install(fix "lib${name}" "lib${name}-dev" "${redhat_name}")
  _opbuilder_refuse(
    "${target} needs the library '${name}', which is no target or keyword, and lib${name} is not in
  ${dirs}
Give its path in LIBRARIES, or install it. The package's name may differ." FIX "${fix}"
  )
endfunction()
