# Chooses the architectures of a target that names none.
include_guard(GLOBAL)

# The user's CMAKE_CUDA_ARCHITECTURES, or "" where it holds only a default.
function(_opbuilder_user_architectures out)
  _opbuilder_load(toolkit host)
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
    _opbuilder_ask(
      dry
      "${toolkit_nvcc}"
      "-ccbin=${host_path}"
      --dryrun
      -x
      cu
      -c
      empty
    )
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

# An environment variable's value, else its value on an earlier run: the build tool reruns CMake
# from whatever shell it is in.
function(_opbuilder_remembered_env out name)
  _opbuilder_env(value ${name})
  if(value STREQUAL "")
    set(value "$CACHE{_OPBUILDER_SAW_${name}}")
  endif()
  set(_OPBUILDER_SAW_${name} "${value}" CACHE INTERNAL "")
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

# The architectures of a target in the calling scope that names none: sets <out> to pairs and
# <out_origin> to where they came from, or <out_problem>.
function(_opbuilder_cuda_default_architectures out out_origin out_problem)
  set(origin CMAKE_CUDA_ARCHITECTURES)
  _opbuilder_user_architectures(text)
  if(text STREQUAL "" AND NOT _opbuilder_ignores_cudaarchs)
    set(origin CUDAARCHS)
    _opbuilder_remembered_env(text CUDAARCHS)
  endif()
  if(text STREQUAL "")
    set(origin TORCH_CUDA_ARCH_LIST)
    _opbuilder_remembered_env(text TORCH_CUDA_ARCH_LIST)
    if(NOT "${TORCH_CUDA_ARCH_LIST}" STREQUAL "")
      set(text "${TORCH_CUDA_ARCH_LIST}")
    endif()
    if(NOT text STREQUAL "" AND text STREQUAL "$CACHE{_OPBUILDER_RUN_TORCH_ARCH_LIST}")
      # `opbuilder run` set it, and could say only what torch can spell.
      set(text "$CACHE{_OPBUILDER_RUN_ARCHITECTURES}")
      set(origin "$CACHE{_OPBUILDER_RUN_ARCHITECTURES_ORIGIN}")
    endif()
  endif()

  set(problem "")
  if(NOT text STREQUAL "")
    _opbuilder_parse_architectures(pairs problem "${text}" "${origin}")
  else()
    set(origin "the visible GPUs")
    _opbuilder_native_architectures(pairs)
    if(pairs STREQUAL "")
      set(origin "torch's list")
      _opbuilder_expand_architecture_word(pairs common)
    endif()
  endif()
  set(${out} "${pairs}" PARENT_SCOPE)
  set(${out_origin} "${origin}" PARENT_SCOPE)
  set(${out_problem} "${problem}" PARENT_SCOPE)
endfunction()

# Cuts the default architectures to <supported>, whose items are like 8.6, 9.0a or 8.0+, or refuses.
function(_opbuilder_supported_architectures out what supported)
  _opbuilder_load(archs)
  if(NOT archs_problem STREQUAL "")
    _opbuilder_refuse("${archs_problem}")
  endif()
  _opbuilder_backend_takes(named named)
  if(named)
    # These are NVIDIA's numbers, and say nothing of another maker's GPUs.
    set(${out} "${archs_list}" PARENT_SCOPE)
    return()
  endif()
  set(kept "")
  foreach(item IN LISTS archs_list)
    string(REGEX MATCH "^([0-9]+)[af]?(.*)$" ignored ${item})
    set(number ${CMAKE_MATCH_1})
    set(kind "${CMAKE_MATCH_2}")
    foreach(rule IN LISTS supported)
      if(NOT rule MATCHES "^([0-9]+)\\.([0-9])([af+]?)$")
        _opbuilder_refuse(
          "${what}: '${rule}' is no architecture.\nFix: write one like 8.6, 9.0a or 8.0+"
        )
      endif()
      set(floor ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
      if(number EQUAL floor AND CMAKE_MATCH_3 MATCHES "[af]")
        list(APPEND kept ${floor}${CMAKE_MATCH_0}${kind})
      elseif(number EQUAL floor OR (rule MATCHES "\\+$" AND number GREATER floor))
        list(APPEND kept ${item})
      endif()
    endforeach()
  endforeach()
  if(kept STREQUAL "")
    list(JOIN supported " " supported)
    list(JOIN archs_list " " wanted)
    _opbuilder_refuse(
      "${what} supports the architectures ${supported}, and the build is for ${wanted} (from ${archs_origin}).
Fix: to build for another GPU, name it in TORCH_CUDA_ARCH_LIST"
    )
  endif()
  set(${out} "${kept}" PARENT_SCOPE)
endfunction()
