# Prints refusals and notes, and keeps them for the record.
_opbuilder_include(base/json base/state base/text explain/record)

function(_opbuilder_with_fix out text fix)
  if(NOT fix STREQUAL "")
    string(APPEND text "\nFix: ${fix}")
  endif()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# _opbuilder_refuse(<text> FIX <command>)
#
# Stops. <text> says what was found and what is needed.
function(_opbuilder_refuse text)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FIX "")
  _opbuilder_write_record("${text}" "${arg_FIX}")
  _opbuilder_with_fix(text "${text}" "${arg_FIX}")
  _opbuilder_verbatim(text "${text}")
  message(FATAL_ERROR "${text}")
endfunction()

# _opbuilder_note(STATUS|WARNING|SILENT <text> [FIX <command>] [SUBJECT <word>] [SEVERITY
# <severity>]
#                 [LISTED])
#
# Prints <text> once, unless it is SILENT. A warning, or one with a SUBJECT that a reader can look
# it up by, is also a finding in the record: an error (it stops some builds), a warning or a note.
# LISTED marks one that doctor's tables show already.
function(_opbuilder_note level text)
  cmake_parse_arguments(PARSE_ARGV 2 arg LISTED "FIX;SUBJECT;SEVERITY" "")
  _opbuilder_with_fix(whole "${text}" "${arg_FIX}")
  set(is_finding FALSE)
  if(level STREQUAL "WARNING" OR NOT "${arg_SUBJECT}" STREQUAL "")
    set(is_finding TRUE)
    if(NOT arg_SEVERITY)
      set(arg_SEVERITY warning)
    endif()
    _opbuilder_json_object(json severity=${arg_SEVERITY} "subject=${arg_SUBJECT}" "message=${text}"
      "fix=${arg_FIX}"
    )
    _opbuilder_keep_once(findings "${whole}" "${json}")
  endif()
  if(level STREQUAL "SILENT")
    return()
  endif()

  _opbuilder_json_string(json "${whole}")
  _opbuilder_keep_once(notes "${whole}" "${json}")
  if(NOT is_finding AND NOT arg_LISTED)
    _opbuilder_keep_once(other_notes "${whole}" "${json}")
  endif()
  _opbuilder_first_time(first "print ${whole}")
  if(first AND level STREQUAL "WARNING")
    _opbuilder_verbatim(whole "${whole}")
    message(WARNING "${whole}")
  elseif(first AND NOT _opbuilder_quiet)
    string(REPLACE "\n" "\n     " whole "${whole}")
    message(STATUS "OpBuilder: ${whole}")
  endif()
endfunction()

# Adds <json> to the record's array <name>, the first time that <key> is given.
function(_opbuilder_keep_once name key json)
  _opbuilder_first_time(first "${name} ${key}")
  if(first)
    _opbuilder_get(items GLOBAL PROPERTY _opbuilder_record.${name})
    _opbuilder_json_append(items "${json}")
    set_property(GLOBAL PROPERTY _opbuilder_record.${name} "${items}")
  endif()
endfunction()
