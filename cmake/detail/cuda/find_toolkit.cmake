# Chooses the CUDA toolkit.
include_guard(GLOBAL)

# _opbuilder_find_toolkit(<out_problem> REQUIRE <component>... [FILTER <function>] [VERSION <v>])
#
# Fills the group `toolkit`. FILTER is called as (<out_verdict> <version>). VERSION is the release
# to offer for install when torch names none.
function(_opbuilder_find_toolkit out_problem)
  _opbuilder_search_toolkits(problem ${ARGN})
  _opbuilder_load(wheels)
  _opbuilder_setting(skip_check OPBUILDER_SKIP_CUDA_CHECK OFF)
  if(wheels_known AND NOT wheels_problem STREQUAL "" AND NOT skip_check)
    # It may also be why the search failed.
    set(problem "${wheels_problem}")
    _opbuilder_forget(toolkit)
  endif()
  set(${out_problem} "${problem}" PARENT_SCOPE)
endfunction()

function(_opbuilder_search_toolkits out_problem)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FILTER;VERSION" "REQUIRE")
  set(${out_problem} "" PARENT_SCOPE)
  _opbuilder_load(toolkit torch)
  if(toolkit_known AND NOT arg_FILTER)
    set(lacking ${arg_REQUIRE})
    list(REMOVE_ITEM lacking ${toolkit_found})
    if(NOT lacking)
      return()
    endif()
  endif()
  set(wanted "")
  if(torch_known)
    _opbuilder_major_minor(wanted "${torch_cuda}")
  endif()

  _opbuilder_pinned_toolkit(candidates)
  _opbuilder_conflicting_pins(conflict "${candidates}")
  if(NOT conflict STREQUAL "")
    set(${out_problem} "${conflict}" PARENT_SCOPE)
    return()
  endif()
  _opbuilder_load(host)
  if(candidates STREQUAL "" AND toolkit_known AND host_known)
    # One build has one nvcc.
    set(candidates "${toolkit_origin}" "${toolkit_root}" "${toolkit_nvcc}")
  endif()
  set(pinned TRUE)
  if(candidates STREQUAL "")
    set(pinned FALSE)
    _opbuilder_toolkit_candidates(candidates)
  endif()

  _opbuilder_component_names(names)
  set(
    fields
    root
    nvcc
    version
    full_version
    include_dirs
    library_dirs
    found
    missing
  )
  foreach(name IN LISTS names)
    list(APPEND fields ${name}_headers ${name}_library ${name}_dll)
  endforeach()
  set(seen "")
  set(count 0)
  set(best "")
  set(best_rank 99)
  set(to_install ${arg_REQUIRE})
  _opbuilder_own_toolkit_roots(own_roots)
  while(NOT candidates STREQUAL "" AND (best_rank GREATER 0 OR count LESS _OPBUILDER_SURVEY))
    list(POP_FRONT candidates origin root nvcc)
    _opbuilder_try_toolkit()
    if(verdict STREQUAL "skip")
      continue()
    endif()
    math(EXPR count "${count} + 1")
    foreach(
      field
      IN
      ITEMS origin root verdict rank kit_full_version
    )
      set(row${count}_${field} "${${field}}")
    endforeach()
    if(verdict STREQUAL "" AND rank LESS best_rank)
      set(best ${count})
      set(best_rank ${rank})
      foreach(field IN LISTS fields)
        set(toolkit_${field} "${kit_${field}}")
      endforeach()
    elseif(verdict MATCHES "^lacks " AND root IN_LIST own_roots AND rank LESS 2)
      list(REMOVE_ITEM to_install ${kit_found})
    endif()
  endwhile()

  set(rows "")
  foreach(at RANGE ${count})
    if(at EQUAL 0)
      continue()
    endif()
    set(verdict "${row${at}_verdict}")
    if(verdict STREQUAL "" AND NOT at EQUAL best)
      set(verdict "fits too, but comes later")
      if(NOT row${at}_rank EQUAL best_rank)
        set(verdict "CUDA ${toolkit_version} fits better")
      endif()
    endif()
    set(label "")
    if(row${at}_kit_full_version)
      set(label "CUDA ${row${at}_kit_full_version}")
    endif()
    _opbuilder_add_candidate(rows "${row${at}_root}" "${label}" "${row${at}_origin}" "${verdict}")
    if(
      best
      AND NOT at EQUAL best
      AND "${row${at}_origin}|${verdict}" MATCHES "^(C|PATH)|\\|not run"
    )
      string(STRIP "${row${at}_root} ${label}" what)
      _opbuilder_note(STATUS "passing over ${row${at}_origin} (${what}): ${verdict}")
    endif()
  endforeach()

  if(best STREQUAL "")
    _opbuilder_record_section(toolkit "{\"candidates\":[${rows}]}")
    set(pinned_by "")
    if(pinned)
      set(pinned_by "${origin}")
    endif()
    _opbuilder_no_toolkit_problem(${out_problem} "${wanted}" "${rows}" "${pinned_by}" ${to_install})
    return(PROPAGATE ${out_problem})
  endif()
  set(toolkit_origin "${row${best}_origin}")
  _opbuilder_save(toolkit origin ${fields})
  _opbuilder_check_skew(skew)
  _opbuilder_accept_toolkit("${wanted}" "${rows}")
  if(NOT skew STREQUAL "")
    _opbuilder_forget(toolkit)
    set(${out_problem} "${skew}" PARENT_SCOPE)
  endif()
endfunction()

function(_opbuilder_cuda_find_runtime out_problem)
  _opbuilder_find_toolkit(${out_problem} REQUIRE cudart crt)
  return(PROPAGATE ${out_problem})
endfunction()

# Clang needs nvcc's own tools and device library.
function(_opbuilder_cuda_find_parts out_problem)
  _opbuilder_compiling_components(parts)
  _opbuilder_find_toolkit(${out_problem} REQUIRE ${parts})
  return(PROPAGATE ${out_problem})
endfunction()

# Drops what was chosen for an nvcc other than <nvcc>.
function(_opbuilder_forget_other_nvcc nvcc)
  _opbuilder_load(toolkit)
  if(toolkit_known AND NOT toolkit_nvcc STREQUAL nvcc)
    _opbuilder_forget(toolkit host nvcc)
  endif()
endfunction()
