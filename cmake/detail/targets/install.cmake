# Where a target is installed.
_opbuilder_include(base/files base/state base/text targets/after_link targets/properties)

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
  if(NOT CMAKE_CURRENT_BINARY_DIR STREQUAL CMAKE_BINARY_DIR)
    # This directory may be installed by itself.
    cmake_language(EVAL CODE "cmake_language(DEFER CALL _opbuilder_add_after_install ${target})")
  endif()
endfunction()

function(_opbuilder_add_after_install target)
  _opbuilder_detail_file(script verify/after_install.cmake)
  _opbuilder_work_dir(work)
  set(code "")
  _opbuilder_append_setting(code _opbuilder_settings "${work}/installs/${target}")
  install(CODE "${code}include([======[${script}]======])" ALL_COMPONENTS)
endfunction()

# Makes every install(TARGETS) of <target> complete. Call at the end of the top directory.
# <others> are targets whose files may have the same name.
function(_opbuilder_complete_installs target others)
  _opbuilder_get(name TARGET ${target} PROPERTY OUTPUT_NAME)
  set(unique TRUE)
  foreach(other IN LISTS others)
    _opbuilder_get(other_name TARGET ${other} PROPERTY OUTPUT_NAME)
    if(other_name STREQUAL name AND NOT other STREQUAL target)
      set(unique FALSE)
    endif()
  endforeach()
  _opbuilder_get(loader TARGET ${target} PROPERTY _OPBUILDER_LOADER)
  cmake_path(GET loader FILENAME loader)

  _opbuilder_get(text TARGET ${target} PROPERTY _OPBUILDER_RPATH_SETTINGS)
  _opbuilder_append_setting(text BINARY "$<TARGET_FILE:${target}>")
  _opbuilder_append_setting(text LOADER "${loader}")
  _opbuilder_append_setting(text NAME_IS_UNIQUE ${unique})
  _opbuilder_work_dir(work)
  _opbuilder_get(several GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  set(settings "${work}/installs/${target}/$<$<BOOL:${several}>:$<LOWER_CASE:$<CONFIG>>>/settings")
  file(GENERATE OUTPUT "${settings}" CONTENT "${text}" TARGET ${target})
  _opbuilder_add_after_install(${target})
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
