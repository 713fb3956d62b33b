# Facts that hold for the whole configure run, and the inputs they came from.
#
# Facts live in global properties, in groups: field `version` of group `torch` is the variable
# `torch_version` in any function that loads the group. No caller's variable is touched.
include_guard(GLOBAL)

# Stores ${<group>_<field>} for each field.
function(_opbuilder_save group)
  foreach(field IN LISTS ARGN)
    set_property(GLOBAL PROPERTY _opbuilder.${group}.${field} "${${group}_${field}}")
  endforeach()
  set_property(GLOBAL APPEND PROPERTY _opbuilder.${group} ${ARGN})
endfunction()

# Defines every stored field of each group in the calling function, and <group>_known.
function(_opbuilder_load)
  foreach(group IN LISTS ARGN)
    _opbuilder_get(fields GLOBAL PROPERTY _opbuilder.${group})
    get_property(known GLOBAL PROPERTY _opbuilder.${group} SET)
    set(${group}_known ${known} PARENT_SCOPE)
    foreach(field IN LISTS fields)
      get_property(value GLOBAL PROPERTY _opbuilder.${group}.${field})
      set(${group}_${field} "${value}" PARENT_SCOPE)
    endforeach()
  endforeach()
endfunction()

# As _opbuilder_load(), for a few fields of one group, in a function that a search calls often.
function(_opbuilder_load_only group)
  get_property(known GLOBAL PROPERTY _opbuilder.${group} SET)
  set(${group}_known ${known} PARENT_SCOPE)
  foreach(field IN LISTS ARGN)
    get_property(value GLOBAL PROPERTY _opbuilder.${group}.${field})
    set(${group}_${field} "${value}" PARENT_SCOPE)
  endforeach()
endfunction()

# Sets <out> to TRUE the first time that <key> is given.
function(_opbuilder_first_time out key)
  string(MD5 key "${key}")
  get_property(seen GLOBAL PROPERTY _opbuilder_seen.${key} SET)
  set_property(GLOBAL PROPERTY _opbuilder_seen.${key} TRUE)
  if(seen)
    set(${out} FALSE PARENT_SCOPE)
  else()
    set(${out} TRUE PARENT_SCOPE)
  endif()
endfunction()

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

# Puts a choice of ours where CMake reads it, marked so that a later run can tell it from the user's.
function(_opbuilder_cache_choice name value)
  set(${name} "${value}" CACHE STRING "Chosen by OpBuilder" FORCE)
  set(_OPBUILDER_CHOSE_${name} "${value}" CACHE INTERNAL "")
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

# Makes each group unknown again.
function(_opbuilder_forget)
  foreach(group IN LISTS ARGN)
    set_property(GLOBAL PROPERTY _opbuilder.${group})
  endforeach()
endfunction()

# get_property(), but "" for an unset property, where that would expose a cache variable named <_out>.
function(_opbuilder_get _out)
  get_property(_opbuilder_value ${ARGN})
  set(${_out} "${_opbuilder_value}" PARENT_SCOPE)
endfunction()
