# Which architectures a target is built for.
_opbuilder_include(base/backends base/state base/struct enable/commit explain/explain
  targets/added_architectures targets/properties
)

# Parses a list that the project gave in <origin>, or refuses.
function(_opbuilder_require_architectures out text origin)
  _opbuilder_step(parse parse_architectures)
  cmake_language(CALL ${parse} parsed "${text}" "${origin}")
  _opbuilder_unpack(its "${parsed}")
  _opbuilder_report_notes(${its_notes})
  _opbuilder_refuse_if("${its_problem}")
  set(${out} "${its_pairs}" PARENT_SCOPE)
endfunction()

# Notes the architectures at the moment that the target is made, as CMake does for its own.
function(_opbuilder_start_architectures target given)
  _opbuilder_has_device_compiler(has_compiler)
  if(NOT given STREQUAL "")
    set_property(TARGET ${target} PROPERTY CUDA_ARCHITECTURES "${given}")
  elseif(has_compiler AND CMAKE_CUDA_COMPILER_LOADED)
    _opbuilder_decide(default ARCHITECTURES)
    _opbuilder_refuse_if("${default_problem}")
    _opbuilder_load(archs)
    set_target_properties(
      ${target}
      PROPERTIES
        CUDA_ARCHITECTURES "${archs_list}"
        _OPBUILDER_DEFAULT_ARCHITECTURES "${archs_list}"
        _OPBUILDER_DEFAULT_PAIRS "${archs_pairs}"
        _OPBUILDER_DEFAULT_ORIGIN "${archs_origin}"
        _OPBUILDER_DEFAULT_PROBLEM "${archs_unusable}"
    )
  endif()
endfunction()

# Sets <out_ours> to the pairs that we must pass for <target>, and <out_theirs> to those that
# its flags already pass. <out_theirs> holds NOTFOUND for flags that we cannot read.
function(_opbuilder_target_architectures out_ours out_theirs target)
  _opbuilder_get(text TARGET ${target} PROPERTY CUDA_ARCHITECTURES)
  _opbuilder_get(default TARGET ${target} PROPERTY _OPBUILDER_DEFAULT_ARCHITECTURES)
  _opbuilder_get(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  _opbuilder_target_variable(flags ${target} CMAKE_CUDA_FLAGS)
  set(notes "")
  _opbuilder_step(read_flags architectures_in_flags)
  cmake_language(CALL ${read_flags} in_options ignored "${options}")
  cmake_language(CALL ${read_flags} in_flags theirs "${flags} ${options}")
  _opbuilder_report_notes(${notes})
  if(in_flags AND theirs STREQUAL "")
    set(theirs NOTFOUND)
  endif()

  set(ours "")
  if(in_options OR NOT text)
    set(ours "")
  elseif(NOT text STREQUAL "${default}")
    _opbuilder_require_architectures(ours "${text}" "option:CUDA_ARCHITECTURES of ${target}")
  elseif(NOT in_flags)
    _opbuilder_get(problem TARGET ${target} PROPERTY _OPBUILDER_DEFAULT_PROBLEM)
    _opbuilder_refuse_if("${problem}")
    _opbuilder_get(ours TARGET ${target} PROPERTY _OPBUILDER_DEFAULT_PAIRS)
  endif()
  set(${out_ours} "${ours}" PARENT_SCOPE)
  set(${out_theirs} "${theirs}" PARENT_SCOPE)
endfunction()

# Sets <out> to the pairs that were chosen for <target> but are not among <ours>, as when its flags
# name others. Torch's list is nobody's choice.
function(_opbuilder_displaced_architectures out out_origin target ours)
  _opbuilder_get(text TARGET ${target} PROPERTY CUDA_ARCHITECTURES)
  _opbuilder_get(default TARGET ${target} PROPERTY _OPBUILDER_DEFAULT_ARCHITECTURES)
  _opbuilder_get(origin TARGET ${target} PROPERTY _OPBUILDER_DEFAULT_ORIGIN)
  set(pairs "")
  if(text AND NOT text STREQUAL "${default}")
    set(origin option:CUDA_ARCHITECTURES)
    _opbuilder_require_architectures(pairs "${text}" "option:CUDA_ARCHITECTURES of ${target}")
  elseif(NOT origin STREQUAL "torch")
    _opbuilder_get(pairs TARGET ${target} PROPERTY _OPBUILDER_DEFAULT_PAIRS)
  endif()
  if(NOT _OPBUILDER_JIT)
    _opbuilder_join_runs_architectures(pairs origin)
  endif()
  list(REMOVE_ITEM pairs ${ours})
  if(_OPBUILDER_JIT AND pairs MATCHES /)
    # Its build serves only machines with these GPUs.
    _opbuilder_keep_local_architectures(pairs)
  endif()
  set(${out} "${pairs}" PARENT_SCOPE)
  set(${out_origin} "${origin}" PARENT_SCOPE)
endfunction()
