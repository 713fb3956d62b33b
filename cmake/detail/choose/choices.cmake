# A choice is a struct. Its `subject` is the name by which it is loaded once it is made: python,
# torch, backend, toolkit, host, clang, sycl, cxx or archs. One that failed has a `problem`. It may
# have `notes`, and `first_notes` that come before those on its candidates.
#
# A problem or a note is a struct of a `code` and its details, which explain/ puts into words.
_opbuilder_include(base/links base/struct)

# Unless the caller has a `problem`, calls <function> for a list of choices. They join the caller's
# `choices`, and it assumes them from here on, up to one that sets its `problem`.
function(_opbuilder_add_choices function)
  if(NOT problem STREQUAL "")
    return()
  endif()
  cmake_language(CALL ${function} made ${ARGN})
  foreach(choice IN LISTS made)
    list(APPEND choices "${choice}")
    _opbuilder_field(subject "${choice}" subject)
    _opbuilder_field(problem "${choice}" problem)
    if(problem STREQUAL "")
      set(_opbuilder.${subject} "${choice}" PARENT_SCOPE)
    endif()
  endforeach()
  return(PROPAGATE choices problem)
endfunction()

# Adds a struct, as _opbuilder_struct() takes it, to the caller's list `notes`.
macro(_opbuilder_add_note)
  _opbuilder_struct(_opbuilder_added ${ARGN})
  list(APPEND notes "${_opbuilder_added}")
endmacro()

# Keeps a trial compile from a system copy of the `headers` of each of <refusals>, which a toolkit
# lacks. The commit gives them their words.
function(_opbuilder_refuse_headers folder refusals)
  foreach(refusal IN LISTS refusals)
    _opbuilder_field(headers "${refusal}" headers)
    foreach(header IN LISTS headers)
      _opbuilder_refuse_header("${folder}" ${header} "the toolkit lacks ${header}")
    endforeach()
  endforeach()
endfunction()
