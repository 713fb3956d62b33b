# How a target's CUDA sources are compiled: architectures, device linking and the launcher.
include_guard(GLOBAL)

# Parses a list that the project gave, or refuses.
function(_opbuilder_require_architectures out text origin)
  _opbuilder_parse_architectures(pairs problem "${text}" "${origin}")
  if(NOT problem STREQUAL "")
    _opbuilder_refuse("${problem}")
  endif()
  set(${out} "${pairs}" PARENT_SCOPE)
endfunction()

# Notes the architectures at the moment that the target is made, as CMake does for its own.
function(_opbuilder_start_architectures target given)
  _opbuilder_load(host)
  if(NOT given STREQUAL "")
    set_property(TARGET ${target} PROPERTY CUDA_ARCHITECTURES "${given}")
  elseif(host_known AND CMAKE_CUDA_COMPILER_LOADED)
    _opbuilder_choose_architectures(problem)
    if(NOT problem STREQUAL "")
      _opbuilder_refuse("${problem}")
    endif()
    _opbuilder_load(archs)
    set_target_properties(
      ${target}
      PROPERTIES
        CUDA_ARCHITECTURES "${archs_list}"
        _OPBUILDER_DEFAULT_ARCHITECTURES "${archs_list}"
        _OPBUILDER_DEFAULT_PAIRS "${archs_pairs}"
        _OPBUILDER_DEFAULT_ORIGIN "${archs_origin}"
        _OPBUILDER_DEFAULT_PROBLEM "${archs_problem}"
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
  _opbuilder_architectures_in_flags(in_options ignored "${options}")
  _opbuilder_architectures_in_flags(in_flags theirs "${flags} ${options}")
  if(
    in_flags
    AND
      "${flags} ${options}" MATCHES "[ :;]--?(arch|gpu-architecture)[= ;\\]+(all-major|all|native)"
  )
    _opbuilder_expand_architecture_word(theirs ${CMAKE_MATCH_2})
  endif()
  if(in_flags AND theirs STREQUAL "")
    set(theirs NOTFOUND)
  endif()

  set(ours "")
  if(in_options OR NOT text)
    set(ours "")
  elseif(NOT text STREQUAL "${default}")
    _opbuilder_require_architectures(ours "${text}" "CUDA_ARCHITECTURES of ${target}")
  elseif(NOT in_flags)
    _opbuilder_get(problem TARGET ${target} PROPERTY _OPBUILDER_DEFAULT_PROBLEM)
    if(NOT problem STREQUAL "")
      _opbuilder_refuse("${problem}")
    endif()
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
    set(origin CUDA_ARCHITECTURES)
    _opbuilder_require_architectures(pairs "${text}" "CUDA_ARCHITECTURES of ${target}")
  elseif(NOT origin STREQUAL "torch's list")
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

# The kernels of an ordinary library that <target> links, such as a subproject's, must run where its
# own do.
function(_opbuilder_add_to_linked_targets target)
  _opbuilder_load(host)
  _opbuilder_can_add_architectures(possible)
  if(NOT host_known OR NOT possible OR _OPBUILDER_JIT)
    return()
  endif()
  _opbuilder_displaced_architectures(pairs origin ${target} "")
  if(pairs STREQUAL "")
    _opbuilder_get(pairs TARGET ${target} PROPERTY _OPBUILDER_DEFAULT_PAIRS)
  endif()
  if(NOT pairs STREQUAL "")
    if(NOT _OPBUILDER_RUN_PYTHON)
      # It may be this project's own library for one kind of GPU.
      set(OPBUILDER_SKIP_ARCH_CHECK ON)
    endif()
    _opbuilder_link_closure(closure ${target})
    _opbuilder_add_to_ordinary_targets("${closure}" "${pairs}" "${origin}" ${target})
  endif()
endfunction()

# The compile options for code that is built for <ours> and <theirs>.
function(_opbuilder_architecture_options out ours theirs)
  _opbuilder_do(architecture_flags options ${ours})
  _opbuilder_do(have_bf16 bf16 ${ours} ${theirs})
  if(bf16 AND NOT "NOTFOUND" IN_LIST theirs)
    list(APPEND options -DOPBUILDER_CUDA_BF16=1)
  endif()
  _opbuilder_warp_sizes(sizes ${ours} ${theirs})
  if(sizes MATCHES "^[0-9]+$" AND NOT "NOTFOUND" IN_LIST theirs)
    list(APPEND options -DOPBUILDER_WARP_SIZE=${sizes})
  endif()
  set(${out} "${options}" PARENT_SCOPE)
endfunction()

function(_opbuilder_source_key out path)
  string(MD5 key "${path}")
  set(${out} _OPBUILDER_ARCHITECTURES_${key} PARENT_SCOPE)
endfunction()

function(_opbuilder_set_source_architectures target sources architectures)
  set_property(TARGET ${target} PROPERTY _OPBUILDER_BY_SOURCE TRUE)
  foreach(source IN LISTS sources)
    _opbuilder_source_path(
      path
      "${source}"
      "${CMAKE_CURRENT_SOURCE_DIR}"
      "${CMAKE_CURRENT_BINARY_DIR}"
    )
    _opbuilder_source_key(key "${path}")
    set_property(TARGET ${target} PROPERTY ${key} "${architectures}")
  endforeach()
endfunction()

# Passes the architectures as flags, since CMake's property cannot vary by source.
# Sets <out> to all the pairs that the target's code is built for.
function(_opbuilder_apply_architectures out target sources)
  _opbuilder_target_architectures(ours theirs ${target})
  _opbuilder_displaced_architectures(displaced origin ${target} "${ours}")
  _opbuilder_uncovered_architectures(added "${displaced}" "${ours};${theirs}")
  if(origin STREQUAL "torch's list" AND ours STREQUAL "")
    _opbuilder_note(
      STATUS
      "${target}: its own flags take the place of torch's list of architectures"
    )
  endif()
  _opbuilder_can_add_architectures(at_build_time)
  if(NOT at_build_time)
    list(APPEND ours ${added})
    set(added "")
  elseif(NOT displaced STREQUAL "")
    # Only then is it known which flags are in force.
    _opbuilder_add_architectures(${target} "${displaced}" "${origin}")
  endif()
  set_property(TARGET ${target} PROPERTY CUDA_ARCHITECTURES OFF)
  _opbuilder_get(by_source TARGET ${target} PROPERTY _OPBUILDER_BY_SOURCE)

  set(all "")
  if(NOT by_source)
    set(all ${ours} ${added})
    _opbuilder_architecture_options(options "${ours}" "${theirs};${added}")
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${options}>")
    set(sources "")
  endif()
  foreach(path IN LISTS sources)
    _opbuilder_source_key(key "${path}")
    _opbuilder_get(text TARGET ${target} PROPERTY ${key})
    set(pairs ${ours})
    set(more ${added})
    if(NOT "${text}" STREQUAL "")
      _opbuilder_require_architectures(pairs "${text}" "CUDA_ARCHITECTURES of ${path}")
      set(more "")
    endif()
    list(APPEND all ${pairs} ${more})
    # A source's properties are shared by every target that has it, so they defer to the target.
    _opbuilder_architecture_options(options "${pairs}" "${theirs};${more}")
    if(NOT text STREQUAL "" AND NOT displaced STREQUAL "")
      list(APPEND options -D_OPBUILDER_OWN_GPUS)
    endif()
    set_property(TARGET ${target} PROPERTY ${key}_OPTIONS ${options})
    set_property(
      SOURCE "${path}" TARGET_DIRECTORY ${target}
      APPEND
      PROPERTY COMPILE_OPTIONS "$<TARGET_PROPERTY:${key}_OPTIONS>"
    )
  endforeach()

  _opbuilder_architecture_options(options "" "${all};${theirs}")
  target_compile_options(${target} PRIVATE "$<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:${options}>")
  list(APPEND all ${theirs})
  list(REMOVE_ITEM all NOTFOUND)
  list(REMOVE_DUPLICATES all)
  set(${out} "${all}" PARENT_SCOPE)
endfunction()

function(_opbuilder_finish_device_code target sources)
  _opbuilder_link_cuda(${target})
  _opbuilder_raise_standard(${target} CUDA)
  _opbuilder_apply_architectures(pairs ${target} "${sources}")
  set_property(TARGET ${target} PROPERTY _OPBUILDER_PAIRS ${pairs})
  if(NOT pairs STREQUAL "" AND NOT CMAKE_CROSSCOMPILING)
    _opbuilder_do(check_gpu_fit ${pairs})
  endif()
  _opbuilder_get(launcher TARGET ${target} PROPERTY CUDA_COMPILER_LAUNCHER)
  _opbuilder_device_launcher(launcher "${launcher}")
  set_property(TARGET ${target} PROPERTY CUDA_COMPILER_LAUNCHER "${launcher}")

  _opbuilder_setting(report OPBUILDER_PTXAS_VERBOSE OFF)
  if(report)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=-v>")
  endif()

  _opbuilder_get(separable TARGET ${target} PROPERTY CUDA_SEPARABLE_COMPILATION)
  _opbuilder_get(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  if(separable OR options MATCHES "(-rdc|--relocatable-device-code)[= ;]+true|[ :;]-fgpu-rdc")
    _opbuilder_do(link_device_code ${target} ${pairs})
  endif()
endfunction()
