# The steps in which back ends differ. The step <s> of the way <w> is the function _opbuilder_<w>_<s>.
#
# The way "cuda" is NVIDIA's toolkit and architectures, "sdk" another maker's toolkit, and "named"
# its architectures. The way "nvcc" compiles with nvcc and a host compiler, and "clang" with Clang.
include_guard(GLOBAL)

# Sets <out> to the function for the step <name>. NVIDIA's serve where a back end has none.
function(_opbuilder_step out name)
  _opbuilder_load_only(backend ways)
  foreach(way IN LISTS backend_ways ITEMS cuda nvcc)
    if(COMMAND _opbuilder_${way}_${name})
      set(${out} _opbuilder_${way}_${name} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# For a step whose arguments are plain words. A macro, so that the step sets its caller's variables.
#
# find_runtime <out_problem>          what host code needs
# find_parts <out_problem>            and what Clang needs
# clang_candidates, clang_root, clang_command <out>    its Clangs, its folder, and how to get one
# choose <out_problem>                all that compiling .cu files takes
# complete_command <out> <name>...    the fix that adds these components to the toolkit
# default_architectures <out> <out_origin> <out_problem>
# fallback_architectures <out>        those to go on with when the default is unusable
# architecture_flags <out> <architecture>...
# have_bf16 <out> <architecture>...
# check_gpu_fit <architecture>...
# define_runtime, define_compiler     give OpBuilder::TorchCUDA their libraries and flags
# offer, before_enabling, after_enabling, mend    hand the compiler to CMake, at file scope
# link_device_code <target> <architecture>...
macro(_opbuilder_do _opbuilder_name)
  _opbuilder_step(_opbuilder_function ${_opbuilder_name})
  cmake_language(CALL ${_opbuilder_function} ${ARGN})
  unset(_opbuilder_function)
endmacro()

# These take the user's text, which a macro would expand once more.

# Parses what the user wrote in <origin>, or sets <out_problem>.
function(_opbuilder_parse_architectures out out_problem text origin)
  _opbuilder_step(step parse_architectures)
  cmake_language(CALL ${step} ${out} ${out_problem} "${text}" "${origin}")
  return(PROPAGATE ${out} ${out_problem})
endfunction()

# The architectures that compile flags already ask for. Sets <out_given> if they name any at all.
function(_opbuilder_architectures_in_flags out_given out flags)
  _opbuilder_step(step architectures_in_flags)
  cmake_language(CALL ${step} ${out_given} ${out} "${flags}")
  return(PROPAGATE ${out_given} ${out})
endfunction()

# Puts the back end's own launcher at the front of <launcher>.
function(_opbuilder_device_launcher out launcher)
  if(launcher STREQUAL "")
    set(launcher "$ENV{CMAKE_CUDA_COMPILER_LAUNCHER}")
  endif()
  _opbuilder_step(step launcher)
  cmake_language(CALL ${step} ${out} "${launcher}")
  return(PROPAGATE ${out})
endfunction()

# The threads in a warp on each of the architectures that follow, without repeats.
function(_opbuilder_warp_sizes out)
  _opbuilder_load_only(backend warp_sizes)
  set(sizes "")
  foreach(architecture IN LISTS ARGN)
    _opbuilder_look_up(size "${architecture}" "${backend_warp_sizes}")
    list(APPEND sizes ${size})
  endforeach()
  list(REMOVE_DUPLICATES sizes)
  list(SORT sizes)
  set(${out} "${sizes}" PARENT_SCOPE)
endfunction()
