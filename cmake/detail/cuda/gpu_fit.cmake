# Whether code for a list of architectures will run on the GPUs of this machine.
include_guard(GLOBAL)

# Sets <out> to how the GPU <gpu> (such as 86) would run <pairs>: "machine", "ptx" or "".
function(_opbuilder_code_for_gpu out gpu pairs)
  set(how "")
  math(EXPR family "${gpu} / 10")
  foreach(pair IN LISTS pairs)
    string(REGEX MATCH "/(sm|compute)_(([0-9]+)[0-9])([af]?)$" ignored "${pair}")
    set(form "${CMAKE_MATCH_1}")
    set(suffix "${CMAKE_MATCH_4}")
    if(CMAKE_MATCH_2 GREATER gpu OR (suffix STREQUAL "a" AND NOT CMAKE_MATCH_2 EQUAL gpu))
      continue()
    elseif(form STREQUAL "sm" AND CMAKE_MATCH_3 EQUAL family)
      set(how machine)
      break()
    elseif(form STREQUAL "compute" AND (suffix STREQUAL "" OR CMAKE_MATCH_3 EQUAL family))
      set(how ptx)
    endif()
  endforeach()
  set(${out} "${how}" PARENT_SCOPE)
endfunction()

# Warns where the given pairs cannot run on a visible GPU. The build may be for another machine, so this
# is no refusal.
function(_opbuilder_cuda_check_gpu_fit)
  set(pairs ${ARGN})
  _opbuilder_load(toolkit)
  _opbuilder_visible_gpus(gpus)
  _opbuilder_nvcc_architectures(known)
  _opbuilder_cmake_architectures(list ${pairs})
  list(JOIN list " " list)
  foreach(gpu IN LISTS gpus)
    _opbuilder_code_for_gpu(how ${gpu} "${pairs}")
    string(REGEX REPLACE ".$" ".\\0" capability ${gpu})
    set(fix "add ${capability} to the architectures, as with TORCH_CUDA_ARCH_LIST=${capability}")
    if(how STREQUAL "ptx")
      _opbuilder_driver_version(driver)
      if(NOT gpu IN_LIST known)
        set(fix "update the NVIDIA driver to one for CUDA ${toolkit_version}")
      endif()
      if(driver AND driver VERSION_LESS toolkit_version)
        _opbuilder_note(
          WARNING
          "the GPU with sm_${gpu} gets only PTX, from nvcc ${toolkit_version}, which its driver for CUDA ${driver} cannot compile.
Kernels will fail with 'the provided PTX was compiled with an unsupported toolchain'.
Fix: ${fix}"
        )
      endif()
    elseif(how STREQUAL "" AND gpu IN_LIST known)
      set(
        text
        "code for the architectures ${list} will not run on this machine's GPU with sm_${gpu}."
      )
      _opbuilder_record_finding(warning architectures "${text}\nFix: ${fix}")
      _opbuilder_note(STATUS "${text}\nFix: ${fix}")
    endif()
  endforeach()
endfunction()
