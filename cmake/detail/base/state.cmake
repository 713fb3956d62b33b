# What is known in this configure run, as named structs: the field `version` of `torch` is the
# variable `torch_version` in any function that loads `torch`. No project's variable is touched.
_opbuilder_include(base/struct)

# The struct of that name: the one that a caller assumes, else the stored one, else "".
function(_opbuilder_recall out name)
  if(DEFINED _opbuilder.${name})
    set(struct "${_opbuilder.${name}}")
  else()
    get_property(struct GLOBAL PROPERTY _opbuilder.${name})
  endif()
  set(${out} "${struct}" PARENT_SCOPE)
endfunction()

# Defines the fields of each named struct in the calling function, and <name>_known.
macro(_opbuilder_load)
  foreach(_opbuilder_name IN ITEMS ${ARGN})
    _opbuilder_recall(_opbuilder_loaded ${_opbuilder_name})
    string(COMPARE NOTEQUAL "${_opbuilder_loaded}" "" ${_opbuilder_name}_known)
    _opbuilder_unpack(${_opbuilder_name} "${_opbuilder_loaded}")
  endforeach()
endmacro()

# As _opbuilder_load(), for a few fields of one struct, which are "" if it is not known.
function(_opbuilder_load_only name)
  _opbuilder_recall(struct ${name})
  string(COMPARE NOTEQUAL "${struct}" "" known)
  set(${name}_known ${known} PARENT_SCOPE)
  foreach(key IN LISTS ARGN)
    _opbuilder_field(value "${struct}" ${key})
    set(${name}_${key} "${value}" PARENT_SCOPE)
  endforeach()
endfunction()

# Has the calling function, and all that it calls, load <struct> under that name. This is how a
# search tries a choice: it ends with the function, and there is nothing to undo.
function(_opbuilder_assume name struct)
  set(_opbuilder.${name} "${struct}" PARENT_SCOPE)
endfunction()

# Keeps <struct> for the rest of the run.
function(_opbuilder_store name struct)
  set_property(GLOBAL PROPERTY _opbuilder.${name} "${struct}")
endfunction()

# Keeps the variables <name>_<key> as that struct, for each key that follows.
function(_opbuilder_save _name)
  _opbuilder_pack(_saved ${_name} ${ARGN})
  _opbuilder_store(${_name} "${_saved}")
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

# get_property(), but "" for an unset property, where that would expose a cache variable named
# <_out>.
function(_opbuilder_get _out)
  get_property(_opbuilder_value ${ARGN})
  set(${_out} "${_opbuilder_value}" PARENT_SCOPE)
endfunction()
