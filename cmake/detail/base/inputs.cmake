# The variables and files that a run depends on. Each is logged as it is read, for the record.
_opbuilder_include(base/files base/state base/systems)

# Reads an environment variable as the user had it, even after we cleared it for nvcc,
# and lists it among the record's inputs.
function(_opbuilder_env out name)
  get_property(seen GLOBAL PROPERTY _opbuilder_env.${name} SET)
  if(NOT seen)
    set_property(GLOBAL PROPERTY _opbuilder_env.${name} "$ENV{${name}}")
    set_property(GLOBAL APPEND PROPERTY _opbuilder_variables ${name})
  endif()
  get_property(value GLOBAL PROPERTY _opbuilder_env.${name})
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

# Reads a setting: the CMake variable, else the environment variable, else <default>.
function(_opbuilder_setting out name default)
  _opbuilder_env(value ${name})
  if(NOT "${${name}}" STREQUAL "")
    set(value "${${name}}")
  elseif(value STREQUAL "")
    set(value "${default}")
  endif()
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

# Lists files and folders among the record's inputs.
function(_opbuilder_depend_on)
  set_property(GLOBAL APPEND PROPERTY _opbuilder_files ${ARGN})
endfunction()

# An environment variable's value, else its value on an earlier run: the build tool reruns CMake
# from whatever shell it is in. _opbuilder_commit() keeps it for the next. Where being set but
# empty has a meaning, the value that stands for that follows.
function(_opbuilder_lasting_env out name)
  _opbuilder_env(value ${name})
  if(ARGC GREATER 2)
    set_property(GLOBAL PROPERTY _opbuilder_if_empty.${name} "${ARGV2}")
  endif()
  if(value STREQUAL "" AND DEFINED ENV{${name}})
    _opbuilder_get(value GLOBAL PROPERTY _opbuilder_if_empty.${name})
  endif()
  if(value STREQUAL "")
    set(value "$CACHE{_OPBUILDER_SAW_${name}}")
  endif()
  set_property(GLOBAL APPEND PROPERTY _opbuilder_lasting_variables ${name})
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

# Splits the variable <name> into what the user chose and what we chose on an earlier run.
function(_opbuilder_read_choice out_user out_ours name)
  set(user "${${name}}")
  set(ours "")
  # A -D on the command line replaces the help text, even when it repeats our value.
  _opbuilder_get(help CACHE ${name} PROPERTY HELPSTRING)
  if(user STREQUAL "$CACHE{_OPBUILDER_CHOSE_${name}}" AND help STREQUAL "Chosen by OpBuilder")
    set(ours "${user}")
    set(user "")
  elseif(user MATCHES "NOTFOUND$")
    set(user "")
  elseif(help MATCHES "^CUDA (host )?compiler$" AND NOT CMAKE_CUDA_COMPILER_LOADED)
    # check_language() found it on PATH.
    set(user "")
  endif()
  set(${out_user} "${user}" PARENT_SCOPE)
  set(${out_ours} "${ours}" PARENT_SCOPE)
endfunction()

# The absolute folders on PATH.
function(_opbuilder_path_folders out)
  _opbuilder_env(path PATH)
  cmake_path(CONVERT "${path}" TO_CMAKE_PATH_LIST folders NORMALIZE)
  list(FILTER folders INCLUDE REGEX "^(/|[A-Za-z]:)")
  list(TRANSFORM folders REPLACE "(.)/$" "\\1")
  list(REMOVE_DUPLICATES folders)
  set(${out} "${folders}" PARENT_SCOPE)
endfunction()

# Turns a program's name or path into an absolute path, or "".
function(_opbuilder_locate_program out program)
  _opbuilder_forward_slashes(program "${program}")
  _opbuilder_system_fact(suffix program_suffix)
  if(program MATCHES "/")
    # CMake does not keep the folder that a relative -D was typed in.
    _opbuilder_folder_with(base "${program}" "$ENV{PWD};${CMAKE_SOURCE_DIR};${CMAKE_BINARY_DIR}")
    cmake_path(ABSOLUTE_PATH program BASE_DIRECTORY "${base}")
  else()
    _opbuilder_path_folders(folders)
    _opbuilder_folder_with(folder "${program}${suffix}" "${folders}")
    if(NOT folder STREQUAL "")
      string(APPEND program "${suffix}")
    elseif(suffix)
      _opbuilder_folder_with(folder "${program}" "${folders}")
    endif()
    if(folder STREQUAL "")
      set(program "")
    else()
      set(program "${folder}/${program}")
    endif()
  endif()
  if(NOT EXISTS "${program}")
    set(program "")
  endif()
  set(${out} "${program}" PARENT_SCOPE)
endfunction()
