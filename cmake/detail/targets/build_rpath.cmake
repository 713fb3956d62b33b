# Gives a binary in the build tree an RPATH with no empty entry.
#
# CMake makes room for the install RPATH with colons, and each stands for the working directory. So
# we take that job over: torch's folder stands before and after the build tree's entries, spelt at
# length, and verify/after_install.cmake replaces that whole stretch.
_opbuilder_include(base/state base/text probe/torch targets/properties)

# The folders inside the project that <target> links from. CMake itself adds those outside.
function(_opbuilder_rpath_in_project out target closure)
  set(dirs "$<TARGET_PROPERTY:${target},LINK_DIRECTORIES>")
  if(closure MATCHES "\\$<")
    # Which libraries these stand for is not known yet.
    _opbuilder_targets_below(all "${CMAKE_SOURCE_DIR}")
    string(REGEX MATCHALL "[-A-Za-z0-9_.+]+(::[-A-Za-z0-9_.+]+)*" words "${closure}")
    list(APPEND closure ${all} ${words})
  endif()
  foreach(item IN LISTS closure)
    if(TARGET "${item}")
      get_target_property(type "${item}" TYPE)
      if(type MATCHES "^(SHARED|UNKNOWN)_")
        list(APPEND dirs "$<TARGET_FILE_DIR:${item}>")
      endif()
    endif()
  endforeach()
  string(
    REGEX REPLACE "[][+*?.^$(){}|\\]"
    "\\\\\\0"
    roots
    "${CMAKE_SOURCE_DIR}\n${CMAKE_BINARY_DIR}"
  )
  _opbuilder_genex_literal(roots "${roots}")
  string(REPLACE "," "$<COMMA>" roots "${roots}")
  string(REPLACE "\n" "|" roots "${roots}")
  list(REMOVE_DUPLICATES dirs)
  list(TRANSFORM dirs REPLACE ".+" "$<FILTER:\\0,INCLUDE,<roots>>")
  _opbuilder_get(relative TARGET ${target} PROPERTY BUILD_RPATH_USE_ORIGIN)
  if(relative)
    foreach(dir IN LISTS dirs)
      if(dir MATCHES "TARGET_FILE_DIR")
        set(path "$<PATH:RELATIVE_PATH,${dir},$<TARGET_FILE_DIR:${target}>>")
        list(PREPEND dirs "$<$<BOOL:${dir}>:$ORIGIN/${path}>")
      endif()
    endforeach()
  endif()
  string(REPLACE "<roots>" "^(${roots})(/|$)" dirs "${dirs}")
  set(${out} "${dirs}" PARENT_SCOPE)
endfunction()

# More of a path that changes nothing. It is as long as <rpath>, and differs for each <target>.
function(_opbuilder_rpath_padding out target rpath)
  string(MD5 id "${target} ${rpath}")
  string(REGEX REPLACE "[0-7]" / id "${id}")
  string(REGEX REPLACE "[89a-f]" ./ id "${id}")
  string(LENGTH "${rpath}" length)
  string(REGEX MATCHALL "\\$<" unknown "${rpath}")
  list(LENGTH unknown count)
  math(EXPR length "${length} + 256 * ${count}")
  string(REPEAT / ${length} room)
  set(${out} "/${id}${room}" PARENT_SCOPE)
endfunction()

# Call once the target's RPATH properties are final.
function(_opbuilder_link_with_build_rpath target closure)
  foreach(name IN ITEMS SKIP_BUILD_RPATH BUILD_WITH_INSTALL_RPATH BUILD_RPATH INSTALL_RPATH)
    _opbuilder_get(${name} TARGET ${target} PROPERTY ${name})
  endforeach()
  _opbuilder_target_variable(skip ${target} CMAKE_SKIP_RPATH)
  _opbuilder_target_variable(skip_install ${target} CMAKE_SKIP_INSTALL_RPATH)
  if(APPLE OR SKIP_BUILD_RPATH OR BUILD_WITH_INSTALL_RPATH OR skip OR skip_install)
    return()
  endif()

  _opbuilder_torch_libraries(library c10)
  cmake_path(GET library PARENT_PATH folder)
  _opbuilder_rpath_padding(padding ${target} "${INSTALL_RPATH}")
  _opbuilder_rpath_in_project(inside ${target} "${closure}")
  _opbuilder_get(use_link_path TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH)
  _opbuilder_get(alone TARGET ${target} PROPERTY INSTALL_REMOVE_ENVIRONMENT_RPATH)

  set(text "")
  _opbuilder_append_setting(text FIRST "${folder}/.")
  _opbuilder_append_setting(text LAST "${folder}${padding}")
  _opbuilder_append_setting(text BUILD_RPATH "${BUILD_RPATH};${inside}")
  _opbuilder_append_setting(text INSTALL_RPATH "${INSTALL_RPATH}")
  _opbuilder_append_setting(text USE_LINK_PATH "${use_link_path}")
  _opbuilder_append_setting(text REMOVE_ENVIRONMENT_RPATH "${alone}")
  set_target_properties(
    ${target}
    PROPERTIES
      BUILD_WITH_INSTALL_RPATH ON
      INSTALL_RPATH_USE_LINK_PATH ON
      INSTALL_RPATH "${folder}/.;${BUILD_RPATH};${inside}"
      _OPBUILDER_RPATH_SETTINGS "${text}"
  )
  # Among the libraries, since they follow CMake's own -rpath.
  _opbuilder_shell_join(last "${folder}${padding}")
  _opbuilder_get(items TARGET ${target} PROPERTY LINK_LIBRARIES)
  set_property(TARGET ${target} PROPERTY LINK_LIBRARIES "-Wl,-rpath,${last};${items}")
endfunction()
