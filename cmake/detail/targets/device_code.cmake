# How a target's CUDA sources are compiled: architecture flags, device linking and the launcher.
_opbuilder_include(base/backends base/inputs base/state base/text enable/languages explain/report
  probe/architectures targets/added_architectures targets/architectures targets/libraries
  targets/options targets/sources
)

# The compile options for code that is built for <ours> and <theirs>.
function(_opbuilder_architecture_options out ours theirs)
  _opbuilder_call_step(architecture_flags options ${ours})
  _opbuilder_call_step(have_bf16 bf16 ${ours} ${theirs})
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
    _opbuilder_source_path(path "${source}" "${CMAKE_CURRENT_SOURCE_DIR}"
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
  if(origin STREQUAL "torch" AND ours STREQUAL "")
    _opbuilder_note(STATUS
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
      _opbuilder_require_architectures(pairs "${text}" "option:CUDA_ARCHITECTURES of ${path}")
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
    _opbuilder_call_step(check_gpu_fit ${pairs})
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
    _opbuilder_call_step(link_device_code ${target} ${pairs})
  endif()
endfunction()

# The device link runs nvcc too, and CMake has no launcher for it but the one for all links.
function(_opbuilder_guard_device_link target)
  _opbuilder_get(launcher TARGET ${target} PROPERTY RULE_LAUNCH_LINK)
  _opbuilder_device_launcher(guard "")
  _opbuilder_shell_join(guard ${guard})
  string(REPLACE "$" "$$" guard "${guard}")
  set_property(TARGET ${target} PROPERTY RULE_LAUNCH_LINK "${guard} ${launcher}")
endfunction()
