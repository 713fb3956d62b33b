# Where the default list of NVIDIA's architectures comes from, and how flags spell one.
_opbuilder_include(base/inputs base/run base/state base/struct choose/cuda_architectures
  choose/trial probe/architectures
)

# The user's CMAKE_CUDA_ARCHITECTURES, or "" where it holds only a default.
function(_opbuilder_user_architectures out)
  _opbuilder_load_only(host path)
  _opbuilder_read_choice(value ours CMAKE_CUDA_ARCHITECTURES)
  _opbuilder_get(help CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
  _opbuilder_env(from_environment CUDAARCHS)
  if(
    help STREQUAL "CUDA architectures"
    AND value STREQUAL "$CACHE{CMAKE_CUDA_ARCHITECTURES}"
    AND NOT value STREQUAL from_environment
    AND NOT value STREQUAL "OFF"
  )
    # The project enabled CUDA itself, and CMake may have cached nvcc's default.
    _opbuilder_nvcc_command(nvcc "${host_path}")
    _opbuilder_ask(dry ${nvcc} --dryrun -x cu -c empty)
    # For Clang it caches the oldest that works.
    if(
      dry_output MATCHES "-arch compute_${value} "
      OR (CMAKE_CUDA_COMPILER_ID STREQUAL "Clang" AND value MATCHES "^(20|30|35|52|75)$")
    )
      set(value "")
    endif()
  endif()
  # find_package(Torch) sets it to OFF.
  if(NOT value)
    set(value "")
  endif()
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

function(_opbuilder_cuda_default_architectures out)
  set(origin option:CMAKE_CUDA_ARCHITECTURES)
  _opbuilder_user_architectures(text)
  if(text STREQUAL "")
    set(origin env:CUDAARCHS)
    _opbuilder_lasting_env(text CUDAARCHS)
  endif()
  if(text STREQUAL "")
    set(origin env:TORCH_CUDA_ARCH_LIST)
    _opbuilder_lasting_env(text TORCH_CUDA_ARCH_LIST)
    if(NOT "${TORCH_CUDA_ARCH_LIST}" STREQUAL "")
      set(text "${TORCH_CUDA_ARCH_LIST}")
    endif()
    if(NOT text STREQUAL "" AND text STREQUAL "$CACHE{_OPBUILDER_RUN_TORCH_ARCH_LIST}")
      # `opbuilder run` set it, and could say only what torch can spell.
      set(text "$CACHE{_OPBUILDER_RUN_ARCHITECTURES}")
      set(origin "$CACHE{_OPBUILDER_RUN_ARCHITECTURES_ORIGIN}")
    endif()
  endif()

  if(NOT text STREQUAL "")
    _opbuilder_cuda_parse_architectures(${out} "${text}" "${origin}")
    return(PROPAGATE ${out})
  endif()
  set(origin gpus)
  set(notes "")
  _opbuilder_native_architectures(pairs)
  if(pairs STREQUAL "")
    set(origin torch)
    _opbuilder_cuda_fallback_architectures(pairs)
  endif()
  _opbuilder_struct(${out} pairs origin notes problem=)
  return(PROPAGATE ${out})
endfunction()

# tests/rules/test_nvcc_flags.py holds this and the launchers to one table of spellings.
# Adds to the caller's `notes`.
function(_opbuilder_cuda_architectures_in_flags out_given out_pairs flags)
  set(options "-gencode|--generate-code|-arch|--gpu-architecture|--cuda-gpu-arch|--offload-arch")
  set(pairs "")
  set(given FALSE)
  if(" ${flags}" MATCHES "[ :;]--?(arch|gpu-architecture)[= ;\\]+(all-major|all|native)")
    set(given TRUE)
    _opbuilder_expand_architecture_word(pairs ${CMAKE_MATCH_2})
  elseif(" ${flags}" MATCHES "[ :;'\"](${options})([ =;'\"]|$)")
    set(given TRUE)
    string(REGEX MATCHALL "(sm|compute)_[0-9]+[af]?" codes "${flags}")
    foreach(code IN LISTS codes)
      _opbuilder_parse_numbered_architecture(pair ${code})
      list(APPEND pairs ${pair})
    endforeach()
  endif()
  set(${out_given} ${given} PARENT_SCOPE)
  set(${out_pairs} "${pairs}" PARENT_SCOPE)
  return(PROPAGATE notes)
endfunction()

# Whether there are pairs, and each is compiled for compute capability 8.0 or later.
function(_opbuilder_cuda_have_bf16 out)
  set(older "${ARGN}")
  list(FILTER older INCLUDE REGEX "^[0-7][0-9][af]?/")
  if(ARGC GREATER 1 AND older STREQUAL "")
    set(${out} TRUE PARENT_SCOPE)
  else()
    set(${out} FALSE PARENT_SCOPE)
  endif()
endfunction()
