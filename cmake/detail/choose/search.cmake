# The one loop over candidates: interpreters, toolkits, SDKs and compilers.
#
# A candidate is a struct of a `path` and its `origin`. That is option:<name> for a CMake variable,
# env:<name> for an environment variable, or one of the places that explain/wording.cmake lists.
_opbuilder_include(base/files base/run base/state base/struct)

# Appends a candidate to the list <_list> for each path that follows.
function(_opbuilder_add_candidates _list _origin)
  foreach(_path IN LISTS ARGN)
    set(_candidate "&origin=${_origin}")
    _opbuilder_append_field(_candidate path "${_path}")
    list(APPEND ${_list} "${_candidate}")
  endforeach()
  return(PROPAGATE ${_list})
endfunction()

# Whether the user named this very program, so that it is run on their word and always accounted
# for.
function(_opbuilder_is_named out origin)
  set(${out} FALSE PARENT_SCOPE)
  if(origin MATCHES "^(option:|env:|cxx$|nvcc_default$)")
    set(${out} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Judges <candidates> in turn, up to the first perfect one. Sets <out> to the winner's fields, if
# there is one, its index in `winner`, and all that were judged in `candidates`.
#
# <locate>(<out> <candidate>) runs nothing that is not trusted. It returns the `path` to show, and
# an `identity` that is the same for two ways to one thing, or "" if nothing is there. With
# `pinned`, CMAKE_IGNORE_PATH does not apply.
#
# <judge>(<out> <out_details> <candidate> <needs> <rank_to_beat> <judged>) returns "" for a thing of
# another kind. Else it returns a `label`, and either a `verdict` with the fields that its wording
# takes, or a `rank`: lower is better, and 0 is perfect. Only the winner's details are kept.
function(
  _opbuilder_search
  out
  locate
  judge
  needs
  candidates
)
  _opbuilder_load_only(search all)
  set(judged "")
  set(count 0)
  set(seen "")
  set(distrusted "")
  set(winner "")
  set(best "")
  set(best_rank 99)
  foreach(candidate IN LISTS candidates)
    if(best_rank EQUAL 0 AND NOT (search_all AND count LESS 20))
      break()
    endif()
    cmake_language(CALL ${locate} place "${candidate}")
    set(candidate "&identity=&pinned=&label=&verdict=&rank=0${candidate}${place}")
    _opbuilder_unpack(it "${candidate}")
    _opbuilder_is_named(named "${it_origin}")
    _opbuilder_is_ignored(ignored "${it_path}")
    if(it_pinned OR it_origin MATCHES "^option:")
      set(ignored FALSE)
    endif()

    set(outcome "")
    set(details "")
    if(it_identity STREQUAL "" AND named)
      _opbuilder_why_absent(verdict "${it_path}")
      _opbuilder_struct(outcome verdict)
    elseif(it_identity STREQUAL "" OR ignored OR it_identity IN_LIST seen)
      continue()
    elseif(named OR NOT it_identity IN_LIST distrusted)
      cmake_language(
        CALL ${judge}
        outcome
        details
        "${candidate}"
        "${needs}"
        ${best_rank}
        "${judged}"
      )
    endif()
    _opbuilder_unpack(it "${outcome}")
    if(it_verdict MATCHES "^(open|strange)$")
      # A variable further on may still name it.
      list(APPEND distrusted "${it_identity}")
    elseif(NOT outcome STREQUAL "")
      list(APPEND seen "${it_identity}")
    endif()
    if(outcome STREQUAL "")
      continue()
    elseif(it_verdict STREQUAL "" AND it_rank LESS best_rank)
      set(winner ${count})
      set(best "${candidate}${outcome}${details}")
      set(best_rank ${it_rank})
    endif()
    list(APPEND judged "${candidate}${outcome}")
    math(EXPR count "${count} + 1")
  endforeach()
  _opbuilder_struct(${out} "${best}" winner "candidates=${judged}")
  return(PROPAGATE ${out})
endfunction()
