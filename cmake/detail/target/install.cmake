# Where a target is installed.
include_guard(GLOBAL)

# Adds the check after linking, and the install rules.
function(_opbuilder_ship_target target)
  _opbuilder_add_after_link(${target})
  set(destination "$<TARGET_PROPERTY:${target},_OPBUILDER_DESTINATION>")
  install(
    TARGETS ${target}
    LIBRARY DESTINATION "${destination}"
    RUNTIME DESTINATION "${destination}"
  )
  _opbuilder_get(loader TARGET ${target} PROPERTY _OPBUILDER_LOADER)
  if(loader)
    cmake_path(GET loader FILENAME name)
    install(FILES "$<TARGET_FILE_DIR:${target}>/${name}" DESTINATION "${destination}")
  endif()
  if(arg_STUBS)
    _opbuilder_add_stubs(${target} "${destination}")
  endif()
endfunction()

# A shared library with no DESTINATION goes beside the first module that links it, else in lib.
function(_opbuilder_place_shared_libraries targets)
  foreach(target IN LISTS targets)
    _opbuilder_get(destination TARGET ${target} PROPERTY _OPBUILDER_DESTINATION)
    _opbuilder_link_closure(closure ${target})
    foreach(item IN LISTS closure)
      if(item IN_LIST targets)
        _opbuilder_default_destination(${item} "${destination}")
      endif()
    endforeach()
  endforeach()
  foreach(target IN LISTS targets)
    _opbuilder_default_destination(${target} lib)
  endforeach()
endfunction()

function(_opbuilder_default_destination target default)
  _opbuilder_get(destination TARGET ${target} PROPERTY _OPBUILDER_DESTINATION)
  if("${destination}" STREQUAL "")
    set_property(TARGET ${target} PROPERTY _OPBUILDER_DESTINATION "${default}")
  endif()
endfunction()
