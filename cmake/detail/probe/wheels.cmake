# NVIDIA's wheels beside what torch requires. python_odd_wheels has a struct for each one that is
# not whole and just as torch requires.
_opbuilder_include(base/state base/struct base/tables probe/components)

# Sets <out> to what torch requires of the wheel <name>, or to "", and <out_there> if it has that.
function(_opbuilder_torchs_wheel out out_there name)
  _opbuilder_load_only(python wheels odd_wheels)
  set(required "")
  set(there FALSE)
  if(";${python_wheels}" MATCHES ";${name}=([^;]+)")
    set(required "${name}==${CMAKE_MATCH_1}")
    set(there TRUE)
  endif()
  _opbuilder_first_with(odd "${python_odd_wheels}" name ${name})
  _opbuilder_unpack(wheel "${odd}")
  if(NOT odd STREQUAL "" AND (wheel_requirement STREQUAL "" OR NOT wheel_fits))
    set(required "${wheel_requirement}")
    set(there FALSE)
  endif()
  set(${out} "${required}" PARENT_SCOPE)
  set(${out_there} ${there} PARENT_SCOPE)
endfunction()

# Sets <out> to the struct <wheel> with its `state`: damaged, slimmed, overwritten, absent,
# mismatched, overlapping, stray, leftover or "", and the `file` that shows it. Torch loads the list
# <in_use>.
function(_opbuilder_wheel_state out wheel in_use)
  _opbuilder_unpack(wheel "${wheel}")
  set(file "")
  foreach(library IN LISTS wheel_libraries)
    if(library IN_LIST in_use)
      set(file "${library}")
    endif()
  endforeach()

  set(state "")
  if(wheel_requirement AND NOT wheel_missing STREQUAL "")
    # Container images are often slimmed of the libraries that nothing loads.
    set(vital "${wheel_missing}")
    set(names "cublas|cublasLt|cudart|cudnn|cufft|curand|cusolver|cusparse|cusparseLt")
    list(FILTER vital INCLUDE REGEX "/lib(${names}|nccl|nvJitLink|nvrtc|nvshmem_host)\\.so")
    set(files ${vital} ${wheel_missing})
    list(GET files 0 file)
    set(state slimmed)
    if(vital OR wheel_missing STREQUAL wheel_libraries)
      set(state damaged)
    endif()
  elseif(wheel_requirement AND NOT wheel_overwritten STREQUAL "")
    list(GET wheel_overwritten 0 file)
    set(state overwritten)
  elseif(wheel_version STREQUAL "")
    set(state absent)
  elseif(NOT wheel_fits)
    set(state mismatched)
  elseif(
    wheel_requirement
    OR wheel_libraries STREQUAL ""
    OR wheel_name MATCHES "nvcc|cuda[0-9]"
    OR NOT wheel_name MATCHES "^nvidia-(cu|nccl|npp|nvjitlink|nvjpeg|nvshmem|nvtx)"
  )
    # Nothing is amiss.
  elseif(NOT wheel_rivals STREQUAL "")
    set(state overlapping)
  elseif(NOT file STREQUAL "")
    set(state stray)
  elseif(NOT wheel_needed_by)
    set(state leftover)
  endif()
  _opbuilder_struct(${out} "${wheel}" code=wheel state file loads=loads)
  return(PROPAGATE ${out})
endfunction()

# The state of each odd wheel, given what torch has loaded.
function(_opbuilder_wheel_states out)
  _opbuilder_load_only(python odd_wheels)
  _opbuilder_load_only(torch cuda_libraries)
  set(states "")
  foreach(wheel IN LISTS python_odd_wheels)
    _opbuilder_wheel_state(state "${wheel}" "${torch_cuda_libraries}")
    list(APPEND states "${state}")
  endforeach()
  set(${out} "${states}" PARENT_SCOPE)
endfunction()

# Sets <out> to the state of the wheel that brought <library> of <component>, if torch did not ask
# for that wheel, else to "".
function(_opbuilder_stray_wheel_of out component library)
  _opbuilder_load_only(python odd_wheels)
  _opbuilder_load_entry(part component ${component})
  set(${out} "" PARENT_SCOPE)
  foreach(wheel IN LISTS python_odd_wheels)
    _opbuilder_unpack(wheel "${wheel}")
    if(wheel_libraries STREQUAL "" AND wheel_name MATCHES "^nvidia-${part_wheel}(-cu[0-9]+)?$")
      # Its list of files is gone.
      string(REGEX MATCH ".*-packages/nvidia/.*" wheel_libraries "${library}")
      _opbuilder_struct(wheel "${wheel}" "libraries=${wheel_libraries}")
    endif()
    _opbuilder_wheel_state(wheel "${wheel}" "${library}")
    _opbuilder_field(state "${wheel}" state)
    if(library IN_LIST wheel_libraries AND state MATCHES "^(mismatched|stray)$")
      set(${out} "${wheel}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()
