# Completes each copy of a binary that has been installed so far, by our rule or by the project's.
# Takes _opbuilder_settings.
cmake_policy(VERSION 3.25...4.1)

function(_opbuilder_rpath_of out file)
  set(rpath "")
  set(runpath "")
  file(
    READ_ELF
    "${file}"
    RPATH
    rpath
    RUNPATH
    runpath
    CAPTURE_ERROR
    ignored
  )
  if(runpath STREQUAL "")
    set(runpath "${rpath}")
  endif()
  set(${out} "${runpath}" PARENT_SCOPE)
endfunction()

# Replaces the stretch from FIRST to LAST, which targets/build_rpath.cmake explains.
function(_opbuilder_set_install_rpath file entries)
  list(FIND entries "${FIRST}" first)
  list(FIND entries "${LAST}" last)
  math(EXPR count "${last} - ${first} + 1")
  list(SUBLIST entries ${first} ${count} old)
  set(new ${INSTALL_RPATH})
  foreach(entry IN LISTS old)
    if(USE_LINK_PATH AND NOT entry IN_LIST BUILD_RPATH)
      list(APPEND new "${entry}")
    endif()
  endforeach()
  list(REMOVE_ITEM new "${FIRST}" "${LAST}")
  list(REMOVE_DUPLICATES new)
  list(JOIN old ":" old)
  list(JOIN new ":" new)
  set(option "")
  if(REMOVE_ENVIRONMENT_RPATH)
    set(option INSTALL_REMOVE_ENVIRONMENT_RPATH)
  endif()
  file(
    RPATH_CHANGE
    FILE
    "${file}"
    OLD_RPATH
    "${old}"
    NEW_RPATH
    "${new}"
    ${option}
  )
endfunction()

# <settings> is a folder that targets/install.cmake wrote for one target.
function(_opbuilder_after_install settings)
  set(LAST "")
  set(BINARY "")
  string(TOLOWER "${CMAKE_INSTALL_CONFIG_NAME}" config)
  include("${settings}/settings" OPTIONAL)
  include("${settings}/${config}/settings" OPTIONAL)
  cmake_path(GET BINARY FILENAME name)
  foreach(installed IN LISTS CMAKE_INSTALL_MANIFEST_FILES)
    cmake_path(GET installed FILENAME installed_name)
    set(file "$ENV{DESTDIR}${installed}")
    if(NOT installed_name STREQUAL name OR NOT EXISTS "${file}" OR NOT EXISTS "${BINARY}")
      continue()
    endif()
    set(is_copy ${NAME_IS_UNIQUE})
    if(NOT LAST STREQUAL "")
      _opbuilder_rpath_of(entries "${file}")
      if(LAST IN_LIST entries)
        set(is_copy TRUE)
        _opbuilder_set_install_rpath("${file}" "${entries}")
      endif()
    elseif(NOT is_copy)
      file(MD5 "${file}" theirs)
      file(MD5 "${BINARY}" ours)
      string(COMPARE EQUAL ${theirs} ${ours} is_copy)
    endif()

    cmake_path(REPLACE_FILENAME installed "${LOADER}" OUTPUT_VARIABLE loader)
    if(is_copy AND NOT LOADER STREQUAL "" AND NOT loader IN_LIST CMAKE_INSTALL_MANIFEST_FILES)
      cmake_path(GET installed PARENT_PATH folder)
      cmake_path(REPLACE_FILENAME BINARY "${LOADER}" OUTPUT_VARIABLE loader)
      file(INSTALL DESTINATION "${folder}" TYPE FILE FILES "${loader}")
    endif()
  endforeach()
  return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()

_opbuilder_after_install("${_opbuilder_settings}")
