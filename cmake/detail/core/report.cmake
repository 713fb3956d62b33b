# What the user is told: refusals, notes, and tables of candidates.
include_guard(GLOBAL)

# CMake reflows a message unless its lines are indented, which would break tables and commands.
function(_opbuilder_verbatim out text)
  string(REPLACE "\n" "\n " text " OpBuilder: ${text}")
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Stops with <problem>: what was found and what is needed, then a line that starts with "Fix: ".
function(_opbuilder_refuse problem)
  _opbuilder_mind_isolation(problem "${problem}")
  _opbuilder_write_record("${problem}")
  _opbuilder_verbatim(text "${problem}")
  message(FATAL_ERROR "${text}")
endfunction()

# Adds <text> to the record and prints it, once. <level> is STATUS or WARNING.
function(_opbuilder_note level text)
  _opbuilder_first_time(first "note ${text}")
  if(NOT first)
    return()
  endif()
  _opbuilder_get(notes GLOBAL PROPERTY _opbuilder_notes)
  _opbuilder_json_string(json "${text}")
  _opbuilder_json_append(notes "${json}")
  set_property(GLOBAL PROPERTY _opbuilder_notes "${notes}")

  if(level STREQUAL "WARNING")
    _opbuilder_record_finding(warning "" "${text}")
    _opbuilder_verbatim(text "${text}")
    message(WARNING "${text}")
  elseif(NOT _opbuilder_quiet)
    string(REPLACE "\n" "\n     " text "${text}")
    message(STATUS "OpBuilder: ${text}")
  endif()
endfunction()

# Adds a row to the candidates in the variable <_rows>. An empty <_verdict> marks the winner.
function(
  _opbuilder_add_candidate
  _rows
  _path
  _label
  _origin
  _verdict
)
  _opbuilder_json_object(
    _row
    "path=${_path}"
    "version=${_label}"
    "found_through=${_origin}"
    "rejected=${_verdict}"
  )
  _opbuilder_json_append(${_rows} "${_row}")
  set(${_rows} "${${_rows}}" PARENT_SCOPE)
endfunction()

# Formats candidates as aligned lines, each starting with a newline.
function(_opbuilder_candidate_table out rows)
  set(${out} "\n  (none was found)" PARENT_SCOPE)
  if(rows STREQUAL "")
    return()
  endif()
  string(JSON count LENGTH "[${rows}]")
  set(rest "")
  if(count GREATER 16)
    math(EXPR count "${count} - 15")
    set(rest "\n  and ${count} more, which `opbuilder doctor --json` lists")
    set(count 15)
  endif()
  math(EXPR last "${count} - 1")
  set(path_width 0)
  set(version_width 0)
  foreach(at RANGE ${last})
    string(JSON row GET "[${rows}]" ${at})
    _opbuilder_json_read(row${at} "${row}")
    foreach(column IN ITEMS path version)
      string(LENGTH "${row${at}_${column}}" row${at}_${column}_length)
      if(row${at}_${column}_length GREATER ${column}_width)
        set(${column}_width ${row${at}_${column}_length})
      endif()
    endforeach()
  endforeach()
  set(table "")
  foreach(at RANGE ${last})
    string(APPEND table "\n  ")
    foreach(column IN ITEMS path version)
      math(EXPR gap "${${column}_width} - ${row${at}_${column}_length} + 3")
      string(REPEAT " " ${gap} gap)
      string(APPEND table "${row${at}_${column}}${gap}")
    endforeach()
    string(APPEND table "${row${at}_rejected}")
  endforeach()
  set(${out} "${table}${rest}" PARENT_SCOPE)
endfunction()
