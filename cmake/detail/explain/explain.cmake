# Puts a problem or a note into words. Nothing reads those words back.
_opbuilder_include(base/struct explain/isolation explain/report explain/wording)

# Takes <message>, a struct with a `code`, or "". Sets <prefix>_text to what was found and is
# needed, <prefix>_fix to the command or "", and <prefix>_whole to both. <prefix>_brief is the text
# less its table of candidates, and <prefix>_summary only what comes before that.
#
# _opbuilder_explain_<code>() finds the fields in it_*, and sets `text`, `table`, `hint` and `fix`.
function(_opbuilder_explain prefix message)
  _opbuilder_unpack(it "${message}")
  set(text "")
  set(table "")
  set(hint "")
  set(fix "")
  set_property(GLOBAL PROPERTY _opbuilder_users_packages FALSE)
  if(NOT message STREQUAL "")
    _opbuilder_include(explain/architectures explain/compilers explain/headers explain/libraries
      explain/toolkit explain/torch explain/wheels
    )
    if(COMMAND _opbuilder_explain_${it_code})
      cmake_language(CALL _opbuilder_explain_${it_code})
    else()
      _opbuilder_words(text ${it_code} "${message}")
      get_property(has_fix GLOBAL PROPERTY _opbuilder_wording.${it_code}.fix SET)
      if(has_fix)
        _opbuilder_words(fix ${it_code}.fix "${message}")
      endif()
    endif()
  endif()
  _opbuilder_mind_isolation()
  _opbuilder_with_fix(whole "${text}${table}${hint}" "${fix}")
  set(${prefix}_summary "${text}" PARENT_SCOPE)
  set(${prefix}_brief "${text}${hint}" PARENT_SCOPE)
  set(${prefix}_text "${text}${table}${hint}" PARENT_SCOPE)
  set(${prefix}_fix "${fix}" PARENT_SCOPE)
  set(${prefix}_whole "${whole}" PARENT_SCOPE)
endfunction()

# Stops with <problem>, unless that is "". Some words to put before it may follow.
function(_opbuilder_refuse_if problem)
  if(NOT problem STREQUAL "")
    _opbuilder_explain(why "${problem}")
    _opbuilder_refuse("${ARGN}${why_text}" FIX "${why_fix}")
  endif()
endfunction()

# Prints each note that follows. One may have the fields `level`, `subject` and `listed`, which are
# as for _opbuilder_note().
function(_opbuilder_report_notes)
  foreach(note IN LISTS ARGN)
    _opbuilder_explain(note "${note}")
    _opbuilder_unpack(note "&level=STATUS&subject=&listed=${note}")
    string(REPLACE TRUE LISTED listed "${note_listed}")
    _opbuilder_note(${note_level} "${note_text}" FIX "${note_fix}" SUBJECT "${note_subject}"
      ${listed}
    )
  endforeach()
endfunction()
