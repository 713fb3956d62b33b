# A view is a folder in the build tree that shows the compiler chosen headers and no others.
#
# Passing a whole prefix would let conda's iconv.h shadow the system's, and CMake would drop the
# folder when an activation script has already named it.
include_guard(GLOBAL)

# Makes <path> appear as <link>. Windows lets few users make symbolic links, but any make junctions.
function(_opbuilder_show path link)
  file(CREATE_LINK "${path}" "${link}" RESULT ignored SYMBOLIC)
  if(NOT EXISTS "${link}" AND CMAKE_HOST_WIN32 AND IS_DIRECTORY "${path}")
    # Through variables, since cmd would act on a & or a % in its arguments.
    cmake_path(NATIVE_PATH path from)
    cmake_path(NATIVE_PATH link to)
    _opbuilder_work_dir(work)
    file(WRITE "${work}/junction.cmd" "@mklink /J \"%TO%\" \"%FROM%\"\r\n")
    _opbuilder_ask(
      made
      "${CMAKE_COMMAND}"
      -E
      env
      "FROM=${from}"
      "TO=${to}"
      cmd
      /d
      /c
      junction.cmd
    )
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

# _opbuilder_make_view(<out> <name> [LINKS <path>...] [REFUSE <header> <problem>]... [STAMP <text>])
#
# The first of two LINKS with one name wins. Including a REFUSE header stops the compile with its
# problem, where the compiler might have gone on to another version in a system folder.
# The view's path changes with its contents and STAMP, so that objects are rebuilt even when
# a new package's headers have older dates.
function(_opbuilder_make_view out name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "STAMP" "LINKS;REFUSE")
  string(MD5 id "${arg_LINKS}|${arg_REFUSE}|${arg_STAMP}")
  string(SUBSTRING "${id}" 0 8 id)
  _opbuilder_work_dir(work)
  set(view "${work}/${name}-${id}")
  set(${out} "${view}" PARENT_SCOPE)
  if(IS_DIRECTORY "${view}")
    return()
  endif()

  set(draft "${view}.draft")
  file(REMOVE_RECURSE "${draft}")
  file(MAKE_DIRECTORY "${draft}")
  foreach(path IN LISTS arg_LINKS)
    cmake_path(GET path FILENAME entry)
    if(NOT IS_SYMLINK "${draft}/${entry}" AND NOT EXISTS "${draft}/${entry}")
      _opbuilder_show("${path}" "${draft}/${entry}")
    endif()
  endforeach()
  while(NOT "${arg_REFUSE}" STREQUAL "")
    list(POP_FRONT arg_REFUSE header problem)
    string(REGEX MATCH "^[^/]+" entry "${header}")
    # Writing through a link would change the user's environment.
    if(NOT IS_SYMLINK "${draft}/${entry}")
      string(REPLACE "\n" "\n#error " errors "#error OpBuilder: ${problem}")
      # Only a missing header ends the compile at once.
      file(WRITE "${draft}/${header}" "${errors}\n#include <see the fix above>\n")
    endif()
  endwhile()
  file(RENAME "${draft}" "${view}")
endfunction()
