# Adds the chosen architectures where a project has fixed others, through
# scripts/add_architectures.sh.
include_guard(GLOBAL)

# Sets <out> to that script's arguments, for <pairs> that came from <origin>.
function(_opbuilder_adding_arguments out pairs origin)
  _opbuilder_setting(skip OPBUILDER_SKIP_ARCH_CHECK OFF)
  set(mode strict)
  if(origin STREQUAL "torch's list")
    set(mode guess)
  elseif(skip)
    set(mode lenient)
  endif()
  if(origin MATCHES " ")
    set(origin TORCH_CUDA_ARCH_LIST)
  endif()
  _opbuilder_nvcc_architectures(known)
  list(GET known 0 oldest)
  list(JOIN pairs + pairs)
  set(${out} "${pairs};${mode};${origin};${oldest}" PARENT_SCOPE)
endfunction()

# Whether that script can launch the back end's compiler.
function(_opbuilder_can_add_architectures out)
  _opbuilder_backend_takes(${out} cuda)
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    set(${out} FALSE)
  endif()
  return(PROPAGATE ${out})
endfunction()

# Has each compile of <target> make code for <pairs>.
function(_opbuilder_add_architectures target pairs origin)
  _opbuilder_script(script add_architectures.sh)
  _opbuilder_adding_arguments(arguments "${pairs}" "${origin}")
  _opbuilder_get(launcher TARGET ${target} PROPERTY CUDA_COMPILER_LAUNCHER)
  _opbuilder_device_launcher(launcher "${launcher}")
  list(PREPEND launcher /bin/sh "${script}" ${arguments})
  set_property(TARGET ${target} PROPERTY CUDA_COMPILER_LAUNCHER "${launcher}")
  # Make does not rebuild for another launcher.
  string(MD5 id "${arguments}")
  string(SUBSTRING ${id} 0 8 id)
  set_property(
    TARGET ${target}
    APPEND
    PROPERTY COMPILE_DEFINITIONS "$<$<COMPILE_LANGUAGE:CUDA>:_OPBUILDER_GPUS=0x${id}>"
  )
endfunction()

# Adds to the list <_pairs> those that `opbuilder run` said it builds for, and puts their origin in
# <_origin>. Its guess gives way to any choice that the build makes.
function(_opbuilder_join_runs_architectures _pairs _origin)
  set(_from "$CACHE{_OPBUILDER_RUN_ARCHITECTURES_ORIGIN}")
  if(_from MATCHES "^(torch's list)?$")
    return()
  elseif(${_origin} STREQUAL "torch's list")
    set(${_pairs} "")
  endif()
  _opbuilder_require_architectures(_more "$CACHE{_OPBUILDER_RUN_ARCHITECTURES}" "${_from}")
  list(APPEND ${_pairs} ${_more})
  list(REMOVE_DUPLICATES ${_pairs})
  set(${_origin} "${_from}")
  return(PROPAGATE ${_pairs} ${_origin})
endfunction()

# Cuts the list <_pairs> to those that the visible GPUs would run, if there are any.
function(_opbuilder_keep_local_architectures _pairs)
  _opbuilder_visible_gpus(_gpus)
  set(_kept "")
  foreach(_pair IN LISTS ${_pairs})
    foreach(_gpu IN LISTS _gpus)
      _opbuilder_code_for_gpu(_how ${_gpu} ${_pair})
      if(NOT _how STREQUAL "")
        list(APPEND _kept ${_pair})
        break()
      endif()
    endforeach()
  endforeach()
  if(NOT _kept STREQUAL "")
    set(${_pairs} "${_kept}" PARENT_SCOPE)
  endif()
endfunction()

# Sets <out> to those of <wanted> that have no machine code among the pairs <present>.
function(_opbuilder_uncovered_architectures out wanted present)
  list(REMOVE_ITEM present NOTFOUND)
  list(TRANSFORM present REPLACE ":.*" "")
  set(uncovered "")
  foreach(item IN LISTS wanted)
    set(how "")
    if(item MATCHES "/[a-z]+_([0-9]+)")
      _opbuilder_code_for_gpu(how ${CMAKE_MATCH_1} "${present}")
    endif()
    string(REGEX REPLACE ":.*" "" name "${item}")
    if(NOT how STREQUAL "machine" AND NOT name IN_LIST present)
      list(APPEND uncovered ${item})
    endif()
  endforeach()
  set(${out} "${uncovered}" PARENT_SCOPE)
endfunction()
