# Chooses the architectures of a target that names none.
_opbuilder_include(base/backends base/state base/struct base/tables probe/architectures)

# A bad ambient list is `unusable`: a problem only for a target that needs the default.
function(_opbuilder_choose_architectures out)
  _opbuilder_call_step(default_architectures default)
  _opbuilder_unpack(its "${default}")
  if(NOT its_problem STREQUAL "" AND its_origin STREQUAL "option:CMAKE_CUDA_ARCHITECTURES")
    _opbuilder_struct(${out} subject=archs "problem=${its_problem}")
    return(PROPAGATE ${out})
  endif()
  set(notes "${its_notes}")
  if(NOT its_problem STREQUAL "")
    _opbuilder_struct(note code=unusable_architectures listed=TRUE origin=${its_origin}
      "cause=${its_problem}"
    )
    list(APPEND notes "${note}")
    set(its_origin torch)
    _opbuilder_call_step(fallback_architectures its_pairs)
  endif()
  _opbuilder_cmake_architectures(list ${its_pairs})
  _opbuilder_warp_sizes(warp_sizes ${its_pairs})
  _opbuilder_pack(chosen its pairs origin)
  _opbuilder_struct(${out} subject=archs "${chosen}" list warp_sizes notes
    "unusable=${its_problem}"
  )
  return(PROPAGATE ${out})
endfunction()

# The words of a list that the user wrote, less the architectures of every other back end, since one
# project serves all.
function(_opbuilder_architecture_words out text)
  string(REGEX MATCHALL "[^ \t\r\n;,\"']+" words "${text}")
  _opbuilder_load_only(backend name)
  _opbuilder_entry_names(names backend)
  foreach(name IN LISTS names)
    _opbuilder_load_entry(other backend ${name} architecture)
    if(other_architecture AND NOT name STREQUAL backend_name)
      list(GET other_architecture 0 pattern)
      list(FILTER words EXCLUDE REGEX "^${pattern}$")
    endif()
  endforeach()
  set(${out} "${words}" PARENT_SCOPE)
endfunction()
