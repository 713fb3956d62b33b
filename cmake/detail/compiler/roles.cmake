# Chooses the C++ compiler (the role "cxx") and nvcc's host compiler (the role "host"):
# a choice made for this build is checked, and otherwise there is a search.
include_guard(GLOBAL)

# Searches for a compiler for <role>, or sets <out_problem>.
function(_opbuilder_search_compiler out_problem role)
  set(${out_problem} "" PARENT_SCOPE)
  _opbuilder_compiler_candidates(candidates ${role})
  _opbuilder_pick_compiler(found rows ${role} "${candidates}")
  if(NOT found)
    _opbuilder_compiler_rules(need fix ${role})
    _opbuilder_candidate_table(table "${rows}")
    _opbuilder_offer_to_close(table fix "${rows}")
    _opbuilder_explain_trials(table fix "${rows}")
    if(role STREQUAL "cxx")
      _opbuilder_offer_newer_runtime(fix "${rows}")
    endif()
    _opbuilder_offer_to_provision(table compiler)
    string(REPLACE cxx C++ what ${role})
    set(${out_problem} "no ${what} compiler fits ${need}.${table}\nFix: ${fix}" PARENT_SCOPE)
  endif()
endfunction()

# Checks the compiler that <origin> fixes for <role>. <fix> is how to let us choose instead.
function(
  _opbuilder_check_pinned_compiler
  out_problem
  role
  origin
  command
  fix
)
  set(${out_problem} "" PARENT_SCOPE)
  _opbuilder_pick_compiler(found rows ${role} "${origin};${command}")
  if(NOT found)
    _opbuilder_compiler_rules(need install ${role})
    _opbuilder_candidate_table(table "${rows}")
    _opbuilder_explain_trials(table install "${rows}")
    set(
      ${out_problem}
      "the compiler in ${origin} does not fit ${need}.${table}\nFix: ${fix}"
      PARENT_SCOPE
    )
  endif()
endfunction()

# Needs the toolkit to be chosen.
function(_opbuilder_choose_host_compiler out_problem)
  set(${out_problem} "" PARENT_SCOPE)
  _opbuilder_load(host)
  if(host_known)
    return()
  endif()
  _opbuilder_generator_problem(problem)
  if(NOT problem STREQUAL "")
    set(${out_problem} "${problem}" PARENT_SCOPE)
    return()
  endif()
  _opbuilder_clear_ambient_ccbin()

  _opbuilder_read_choice(pinned ours CMAKE_CUDA_HOST_COMPILER)
  set(origin CMAKE_CUDA_HOST_COMPILER)
  _opbuilder_split_ccbin(in_flags rest "${CMAKE_CUDA_FLAGS}")
  if(NOT in_flags STREQUAL "")
    _opbuilder_real_compiler(first "${pinned}")
    _opbuilder_real_compiler(second "${in_flags}")
    if(NOT pinned STREQUAL "" AND NOT first STREQUAL second)
      _opbuilder_unpin_command(fix CMAKE_CUDA_HOST_COMPILER)
      set(
        ${out_problem}
        "two host compilers were chosen: ${pinned} in ${origin}, and ${in_flags} in CMAKE_CUDA_FLAGS.
Fix: ${fix}"
        PARENT_SCOPE
      )
      return()
    endif()
    set(pinned "${in_flags}")
    set(origin CMAKE_CUDA_FLAGS)
  elseif(pinned STREQUAL "" AND CMAKE_CUDA_COMPILER_LOADED)
    # The project enabled CUDA itself, and CMake has settled on nvcc's default.
    set(pinned "${CMAKE_CUDA_HOST_LINK_LAUNCHER}")
    set(origin "nvcc's default")
    if(MSVC)
      # There the launcher is the linker.
      set(pinned "${CMAKE_CXX_COMPILER}")
    endif()
  endif()

  if(pinned STREQUAL "")
    _opbuilder_search_compiler(${out_problem} host)
  else()
    _opbuilder_unpin_command(fix "${origin}")
    _opbuilder_check_pinned_compiler(${out_problem} host "${origin}" "${pinned}" "${fix}")
  endif()
  return(PROPAGATE ${out_problem})
endfunction()

# Letting us choose the C++ compiler helps only if there is one to choose.
function(_opbuilder_add_install_if_none_fits _problem)
  _opbuilder_compiler_candidates(candidates cxx)
  while(NOT candidates STREQUAL "")
    list(POP_FRONT candidates origin command)
    _opbuilder_real_compiler(path "${command}")
    _opbuilder_is_ignored(ignored "${path}")
    _opbuilder_distrust(distrust "${path}")
    if(NOT path STREQUAL "" AND NOT ignored AND distrust STREQUAL "")
      _opbuilder_inspect_compiler("${path}")
      _opbuilder_judge_compiler(verdict fallback cxx "${path}")
      if(verdict STREQUAL "")
        return()
      endif()
    endif()
  endwhile()
  _opbuilder_compiler_rules(need install cxx)
  _opbuilder_split_problem(found fix "${${_problem}}")
  set(fix "${install} && ${fix}")
  _opbuilder_offer_newer_runtime(fix "${found}")
  set(${_problem} "${found}\nNo other that fits is installed.\nFix: ${fix}")
  return(PROPAGATE ${_problem})
endfunction()

function(_opbuilder_choose_cxx_compiler out_problem)
  set(${out_problem} "" PARENT_SCOPE)
  _opbuilder_load(cxx host)
  if(cxx_known)
    return()
  endif()

  _opbuilder_project_compiler(pinned)
  if(NOT pinned STREQUAL "")
    _opbuilder_unpin_command(fix CMAKE_CXX_COMPILER)
    _opbuilder_check_pinned_compiler(problem cxx CMAKE_CXX_COMPILER "${pinned}" "${fix}")
    if(NOT problem STREQUAL "")
      _opbuilder_add_install_if_none_fits(problem)
    endif()
    set(${out_problem} "${problem}" PARENT_SCOPE)
    return()
  endif()

  # One compiler for both keeps two sysroots out of the link.
  _opbuilder_backend_takes(with_nvcc nvcc)
  if(host_known AND with_nvcc)
    _opbuilder_pick_compiler(found rows cxx "${host_origin};${host_path}")
    if(found)
      return()
    endif()
  endif()
  _opbuilder_search_compiler(${out_problem} cxx)
  return(PROPAGATE ${out_problem})
endfunction()
