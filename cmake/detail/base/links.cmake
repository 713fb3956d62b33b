# Folders of links in the build tree, which show the compiler chosen headers and no others.
#
# Passing a whole prefix would let conda's iconv.h shadow the system's, and CMake would drop the
# folder when an activation script has already named it.
_opbuilder_include(base/files base/run base/text)

# Makes <path> appear as <link>. Windows lets few users make symbolic links, but any make junctions.
function(_opbuilder_show path link)
  file(CREATE_LINK "${path}" "${link}" RESULT ignored SYMBOLIC)
  if(NOT EXISTS "${link}" AND CMAKE_HOST_WIN32 AND IS_DIRECTORY "${path}")
    # Through variables, since cmd would act on a & or a % in its arguments.
    cmake_path(NATIVE_PATH path from)
    cmake_path(NATIVE_PATH link to)
    _opbuilder_work_dir(work)
    file(WRITE "${work}/junction.cmd" "@mklink /J \"%TO%\" \"%FROM%\"\r\n")
    _opbuilder_ask(made "${CMAKE_COMMAND}" -E env "FROM=${from}" "TO=${to}" cmd /d /c junction.cmd)
    if(NOT made_status STREQUAL "0" AND NOT IS_SYMLINK "${link}")
      file(REMOVE_RECURSE "${link}")
    endif()
  endif()
  if(NOT EXISTS "${link}" AND NOT IS_SYMLINK "${link}")
    file(REAL_PATH "${path}" path)
    if(IS_DIRECTORY "${path}")
      file(COPY "${path}/" DESTINATION "${link}")
    else()
      file(COPY_FILE "${path}" "${link}")
    endif()
  endif()
endfunction()

# Makes a folder of links to the paths that follow. The first of two with one name wins.
# Its path changes with them and with <stamp>, so that objects are rebuilt even when a new package's
# headers have older dates.
function(_opbuilder_link_folder out name stamp)
  _opbuilder_short_hash(id "${ARGN}|${stamp}")
  _opbuilder_work_dir(work)
  set(folder "${work}/${name}-${id}")
  set(${out} "${folder}" PARENT_SCOPE)
  if(IS_DIRECTORY "${folder}")
    return()
  endif()

  set(draft "${folder}.draft")
  file(REMOVE_RECURSE "${draft}")
  file(MAKE_DIRECTORY "${draft}")
  foreach(path IN LISTS ARGN)
    cmake_path(GET path FILENAME entry)
    if(NOT IS_SYMLINK "${draft}/${entry}" AND NOT EXISTS "${draft}/${entry}")
      _opbuilder_show("${path}" "${draft}/${entry}")
    endif()
  endforeach()
  file(RENAME "${draft}" "${folder}")
endfunction()

# Adds a <header> to such a folder that stops the compile with <text>, where the compiler might have
# gone on to another version in a system folder.
function(_opbuilder_refuse_header folder header text)
  string(REGEX MATCH "^[^/]+" entry "${header}")
  # Writing through a link would change the user's environment.
  if(NOT IS_SYMLINK "${folder}/${entry}")
    string(REPLACE "\n" "\n#error " errors "#error OpBuilder: ${text}")
    # Only a missing header ends the compile at once.
    file(WRITE "${folder}/${header}" "${errors}\n#include <see the fix above>\n")
  endif()
endfunction()
