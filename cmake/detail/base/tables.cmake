# Tables of data, such as layouts and components. Each entry is a struct with lower-case keys.
_opbuilder_include(base/state base/struct)

# Declares the keywords that a table's entries take.
function(_opbuilder_table table)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SWITCHES;LISTS")
  set_property(GLOBAL PROPERTY _opbuilder_switches.${table} "${arg_SWITCHES}")
  set_property(GLOBAL PROPERTY _opbuilder_lists.${table} "${arg_LISTS}")
endfunction()

function(_opbuilder_entry table name)
  _opbuilder_get(switches GLOBAL PROPERTY _opbuilder_switches.${table})
  _opbuilder_get(lists GLOBAL PROPERTY _opbuilder_lists.${table})
  cmake_parse_arguments(PARSE_ARGV 2 arg "${switches}" "" "${lists}")
  set(entry "&name=${name}")
  foreach(keyword IN LISTS switches lists)
    string(TOLOWER ${keyword} key)
    _opbuilder_append_field(entry ${key} "${arg_${keyword}}")
  endforeach()
  _opbuilder_store(${table}.${name} "${entry}")
  set_property(GLOBAL APPEND PROPERTY _opbuilder_names.${table} ${name})
endfunction()

function(_opbuilder_entry_names out table)
  _opbuilder_get(names GLOBAL PROPERTY _opbuilder_names.${table})
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

# Defines <prefix>_<key> for each field of an entry.
macro(_opbuilder_load_entry prefix table name)
  _opbuilder_recall(_opbuilder_loaded ${table}.${name})
  _opbuilder_unpack(${prefix} "${_opbuilder_loaded}")
endmacro()

# The value of the first <pattern>=<value> in <table> that matches <text>, or "". \1 is its group.
function(_opbuilder_look_up out text table)
  set(${out} "" PARENT_SCOPE)
  foreach(entry IN LISTS table)
    string(REGEX MATCH "^(.*)=([^=]*)$" ignored "${entry}")
    set(value "${CMAKE_MATCH_2}")
    if(text MATCHES "${CMAKE_MATCH_1}")
      string(REPLACE "\\1" "${CMAKE_MATCH_1}" value "${value}")
      set(${out} "${value}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()
