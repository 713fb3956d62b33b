# Looking at the file system.

# Our private folder in the build tree.
function(_opbuilder_work_dir out)
  set(${out} "${CMAKE_BINARY_DIR}/_opbuilder" PARENT_SCOPE)
endfunction()

# A path in this package, given from its root.
function(_opbuilder_own_path out path)
  cmake_path(SET path NORMALIZE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../${path}")
  set(${out} "${path}" PARENT_SCOPE)
endfunction()

# A file under detail/.
function(_opbuilder_detail_file out name)
  _opbuilder_own_path(${out} cmake/detail/${name})
  return(PROPAGATE ${out})
endfunction()

# A file of the Python package that a build runs. Only a checkout keeps it under python/.
function(_opbuilder_runtime_file out name)
  _opbuilder_own_path(folder _runtime)
  if(NOT EXISTS "${folder}/__main__.py")
    _opbuilder_own_path(folder python/opbuilder/_runtime)
  endif()
  set(${out} "${folder}/${name}" PARENT_SCOPE)
endfunction()

# The arguments with which an interpreter runs <module> of that package.
function(_opbuilder_runtime_command out module)
  _opbuilder_runtime_file(main __main__.py)
  set(${out} "${main}" ${module} PARENT_SCOPE)
endfunction()

function(_opbuilder_glob_literal out folder)
  string(REGEX REPLACE "([[*?])" "[\\1]" folder "${folder}")
  string(REGEX REPLACE "/$" "" folder "${folder}")
  set(${out} "${folder}" PARENT_SCOPE)
endfunction()

# Matches each pattern under <folder>, whose own name stays literal.
# Patterns keep their order; within one, higher versions come first.
function(_opbuilder_glob out folder)
  string(REGEX REPLACE "/$" "" folder "${folder}")
  set(all "")
  foreach(pattern IN LISTS ARGN)
    # A glob reads the whole folder.
    if(pattern MATCHES "[[*?]")
      string(REGEX REPLACE "([[*?])" "[\\1]" literal "${folder}")
      file(GLOB matches "${literal}/${pattern}")
      list(SORT matches COMPARE NATURAL ORDER DESCENDING)
      foreach(match IN LISTS matches)
        # A dangling link matches, but does not exist.
        if(EXISTS "${match}")
          list(APPEND all "${match}")
        endif()
      endforeach()
    elseif(EXISTS "${folder}/${pattern}")
      list(APPEND all "${folder}/${pattern}")
    endif()
  endforeach()
  set(${out} "${all}" PARENT_SCOPE)
endfunction()

# The first of <folders> that holds <name>, or "".
function(_opbuilder_folder_with out name folders)
  set(${out} "" PARENT_SCOPE)
  foreach(folder IN LISTS folders)
    if(EXISTS "${folder}/${name}")
      set(${out} "${folder}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Whether CMAKE_IGNORE_PATH or CMAKE_IGNORE_PREFIX_PATH keeps <path> out of a search.
function(_opbuilder_is_ignored out path)
  set(${out} FALSE PARENT_SCOPE)
  foreach(ignored IN LISTS CMAKE_IGNORE_PATH CMAKE_IGNORE_PREFIX_PATH)
    cmake_path(IS_PREFIX ignored "${path}" NORMALIZE inside)
    if(inside AND NOT ignored STREQUAL "")
      set(${out} TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Matches absolute patterns of system locations, unless the project has switched those off.
function(_opbuilder_system_glob out)
  set(matches "")
  if(NOT DEFINED CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OR CMAKE_FIND_USE_CMAKE_SYSTEM_PATH)
    list(TRANSFORM ARGN REPLACE "^/" "" OUTPUT_VARIABLE patterns)
    _opbuilder_glob(matches "/" ${patterns})
  endif()
  set(${out} "${matches}" PARENT_SCOPE)
endfunction()

# Text that changes when any of the files or folders does.
function(_opbuilder_stamp out)
  set(stamp "")
  foreach(path IN LISTS ARGN)
    set(time "")
    set(size "")
    if(EXISTS "${path}")
      file(TIMESTAMP "${path}" time "%s.%f" UTC)
      if(NOT IS_DIRECTORY "${path}")
        file(SIZE "${path}" size)
      endif()
    endif()
    string(APPEND stamp "${path}|${time}|${size}\n")
  endforeach()
  set(${out} "${stamp}" PARENT_SCOPE)
endfunction()

# Replacing a file costs several times as much as reading it.
function(_opbuilder_write_if_changed file text)
  if(EXISTS "${file}")
    file(READ "${file}" old)
    if(old STREQUAL text)
      return()
    endif()
  endif()
  file(WRITE "${file}" "${text}")
endfunction()

# The first group of <pattern> in <file>, or <default>.
function(_opbuilder_read_match out file pattern default)
  set(${out} "${default}" PARENT_SCOPE)
  if(EXISTS "${file}" AND NOT IS_DIRECTORY "${file}")
    file(READ "${file}" text)
    if(text MATCHES "${pattern}")
      set(${out} "${CMAKE_MATCH_1}" PARENT_SCOPE)
    endif()
  endif()
endfunction()
