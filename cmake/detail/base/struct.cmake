# A struct holds named fields in one string, such as "&origin=path&version=12.6".
#
# Its values are percent-encoded, so it is safe as an item of a list and as a field of another.
# Of two fields with one name the later wins, so joining two structs updates the first.

# Each argument is <key>=<value>, a struct to copy, or the name of a variable to store as it is.
function(_opbuilder_struct _out)
  set(_struct "")
  math(EXPR _last "${ARGC} - 1")
  foreach(_at RANGE 1 ${_last})
    if("${ARGV${_at}}" MATCHES "^(&|$)")
      string(APPEND _struct "${ARGV${_at}}")
    elseif("${ARGV${_at}}" MATCHES "^([^=]+)=(.*)$")
      _opbuilder_append_field(_struct ${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
    else()
      _opbuilder_append_field(_struct ${ARGV${_at}} "${${ARGV${_at}}}")
    endif()
  endforeach()
  set(${_out} "${_struct}" PARENT_SCOPE)
endfunction()

# The struct of the variables <prefix>_<key>, for each key that follows.
function(_opbuilder_pack _out _prefix)
  set(_struct "")
  foreach(_key IN LISTS ARGN)
    _opbuilder_append_field(_struct ${_key} "${${_prefix}_${_key}}")
  endforeach()
  set(${_out} "${_struct}" PARENT_SCOPE)
endfunction()

function(_opbuilder_append_field _name _key _value)
  if(_value MATCHES "[][%&\\\"$]")
    string(REPLACE "%" "%25" _value "${_value}")
    string(REPLACE "&" "%26" _value "${_value}")
    string(REPLACE "[" "%5B" _value "${_value}")
    string(REPLACE "]" "%5D" _value "${_value}")
    string(REPLACE "\\" "%5C" _value "${_value}")
    string(REPLACE "\"" "%22" _value "${_value}")
    string(REPLACE "$" "%24" _value "${_value}")
  endif()
  string(REPLACE ";" "%3B" _value "${_value}")
  set(${_name} "${${_name}}&${_key}=${_value}" PARENT_SCOPE)
endfunction()

# Defines <prefix>_<key> for each field. It runs as code, which is several times as fast as a loop.
function(_opbuilder_unpack prefix struct)
  set(command "set(${prefix}_\\1 \"\\2\" PARENT_SCOPE)\n")
  string(REGEX REPLACE "&([^=]+)=([^&]*)" "${command}" code "${struct}")
  string(REPLACE "%3B" ";" code "${code}")
  if(code MATCHES "%")
    string(REPLACE "%5C" "\\\\" code "${code}")
    string(REPLACE "%22" "\\\"" code "${code}")
    string(REPLACE "%24" "\\$" code "${code}")
    string(REPLACE "%5B" "[" code "${code}")
    string(REPLACE "%5D" "]" code "${code}")
    string(REPLACE "%26" "&" code "${code}")
    string(REPLACE "%25" "%" code "${code}")
  endif()
  cmake_language(EVAL CODE "${code}")
endfunction()

# One field, or "" if there is none of that name.
function(_opbuilder_field out struct key)
  # This leaves the group of the last match, and is much faster than a search from the end.
  string(REGEX MATCHALL "&${key}=([^&]*)" fields "${struct}")
  string(REPLACE "%3B" ";" field_value "${CMAKE_MATCH_1}")
  if(field_value MATCHES "%")
    _opbuilder_unpack(field "&value=${field_value}")
  endif()
  set(${out} "${field_value}" PARENT_SCOPE)
endfunction()

function(_opbuilder_keys out struct)
  string(REGEX MATCHALL "&[^=]+" keys "${struct}")
  string(REPLACE "&" "" keys "${keys}")
  set(${out} "${keys}" PARENT_SCOPE)
endfunction()

# The first of <structs> whose field <key> matches <pattern> as a whole, or "".
function(_opbuilder_first_with out structs key pattern)
  set(${out} "" PARENT_SCOPE)
  foreach(struct IN LISTS structs)
    _opbuilder_field(value "${struct}" ${key})
    if(value MATCHES "^(${pattern})$")
      set(${out} "${struct}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()
