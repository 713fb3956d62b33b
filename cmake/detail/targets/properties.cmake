# The project's targets and their properties.
_opbuilder_include(base/state)

# A variable's last value in the directory that made <target>.
function(_opbuilder_target_variable out target name)
  get_target_property(directory ${target} BINARY_DIR)
  get_directory_property(value DIRECTORY "${directory}" DEFINITION ${name})
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

function(_opbuilder_targets_below out directory)
  _opbuilder_get(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  _opbuilder_get(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _opbuilder_targets_below(more "${child}")
    list(APPEND targets ${more})
  endforeach()
  set(${out} "${targets}" PARENT_SCOPE)
endfunction()

# Puts the words that follow before the launcher in <property> of <target>.
function(_opbuilder_prepend_launcher target property)
  _opbuilder_get(launcher TARGET ${target} PROPERTY ${property})
  list(PREPEND launcher ${ARGN})
  set_property(TARGET ${target} PROPERTY ${property} "${launcher}")
endfunction()

# Every target and file that <target> links, directly or not.
function(_opbuilder_link_closure out target)
  _opbuilder_get(queue TARGET ${target} PROPERTY LINK_LIBRARIES)
  set(closure "")
  while(NOT "${queue}" STREQUAL "")
    list(POP_FRONT queue item)
    string(
      REGEX REPLACE "^\\$<(LINK_ONLY|BUILD_INTERFACE|LINK_LIBRARY):([A-Z_]+,)?(.*)>$"
      "\\3"
      item
      "${item}"
    )
    if(TARGET "${item}")
      get_target_property(aliased "${item}" ALIASED_TARGET)
      if(aliased)
        set(item ${aliased})
      endif()
    endif()
    if(item IN_LIST closure)
      continue()
    endif()
    list(APPEND closure "${item}")
    if(TARGET "${item}")
      _opbuilder_get(more TARGET "${item}" PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND queue ${more})
    endif()
  endwhile()
  set(${out} "${closure}" PARENT_SCOPE)
endfunction()

# The shared libraries in <closure> that the project builds.
function(_opbuilder_own_shared_libraries out closure)
  set(libraries "")
  foreach(item IN LISTS closure)
    if(TARGET "${item}")
      get_target_property(type "${item}" TYPE)
      get_target_property(imported "${item}" IMPORTED)
      if(type STREQUAL "SHARED_LIBRARY" AND NOT imported)
        list(APPEND libraries ${item})
      endif()
    endif()
  endforeach()
  set(${out} "${libraries}" PARENT_SCOPE)
endfunction()
