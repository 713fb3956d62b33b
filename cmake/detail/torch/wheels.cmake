# Judges NVIDIA's wheels against what torch requires. scripts/opbuilder_wheels.py gives the facts,
# which these functions read from their caller's wheel_* variables.
include_guard(GLOBAL)

# The command that puts the wheel right, for all who need it.
function(_opbuilder_wheel_fix out)
  set(wanted "${wheel_requirement}")
  if(wheel_fits)
    set(wanted "${wheel_name}==${wheel_version}")
  endif()
  if(wheel_requirement STREQUAL "")
    _opbuilder_pip(fix uninstall ${wheel_name})
  elseif("${wheel_missing}${wheel_overwritten}" STREQUAL "")
    _opbuilder_pip_install(fix "${wanted}")
  else()
    # Removing either owner of a file deletes it, so the install must come last.
    _opbuilder_pip(remove uninstall ${wheel_name} ${wheel_rivals})
    _opbuilder_pip_install(fix --force-reinstall --no-deps "${wanted}")
    set(fix "${remove} && ${fix}")
  endif()
  set(${out} "${fix}" PARENT_SCOPE)
endfunction()

# Sets <out_kind> to damaged, slimmed, absent, mismatched, overlapping, stray, leftover or "", and
# <out> to the problem. <in_use> lists the libraries that torch loads.
function(_opbuilder_judge_wheel out_kind out in_use)
  set(wheel "${wheel_name} ${wheel_version}")
  list(JOIN wheel_rivals " and " rivals)
  set(used "")
  foreach(library IN LISTS wheel_libraries)
    if(library IN_LIST in_use)
      set(used "${library}")
    endif()
  endforeach()

  set(kind "")
  set(text "")
  if(wheel_requirement AND NOT wheel_missing STREQUAL "")
    # Container images are often slimmed of the libraries that nothing loads.
    set(vital "${wheel_missing}")
    set(names "cublas|cublasLt|cudart|cudnn|cufft|curand|cusolver|cusparse|cusparseLt")
    list(FILTER vital INCLUDE REGEX "/lib(${names}|nccl|nvJitLink|nvrtc|nvshmem_host)\\.so")
    set(files ${vital} ${wheel_missing})
    list(GET files 0 file)
    set(kind slimmed)
    set(text "${wheel} is installed, but its ${file} is gone.")
    if(vital OR wheel_missing STREQUAL wheel_libraries)
      set(kind damaged)
      string(APPEND text "\nWheels for two CUDA versions share files, so removing one may do that.")
    endif()
  elseif(wheel_requirement AND NOT wheel_overwritten STREQUAL "")
    list(GET wheel_overwritten 0 file)
    set(kind damaged)
    set(text "${rivals} has overwritten ${file} of ${wheel}, which torch requires.")
  elseif(wheel_version STREQUAL "")
    set(kind absent)
    set(text "torch requires ${wheel_requirement}, which is not installed.")
  elseif(NOT wheel_fits)
    set(kind mismatched)
    set(text "${wheel} is installed, but torch requires ${wheel_requirement}.")
  elseif(
    wheel_requirement
    OR wheel_libraries STREQUAL ""
    OR wheel_name MATCHES "nvcc|cuda[0-9]"
    OR NOT wheel_name MATCHES "^nvidia-(cu|nccl|npp|nvjitlink|nvjpeg|nvshmem|nvtx)"
  )
    set(kind "")
  elseif(NOT rivals STREQUAL "")
    set(${out_kind} overlapping PARENT_SCOPE)
    set(${out} "${wheel} shares files with ${rivals}: removing one damages the other." PARENT_SCOPE)
    return()
  elseif(NOT used STREQUAL "")
    set(kind stray)
    set(text "torch loads ${used} from ${wheel}, a wheel that it does not require.")
    if(wheel_needed_by)
      list(JOIN wheel_needed_by " and " others)
      string(
        APPEND text
        "\nIt came with ${others}, which would then need an environment of its own."
      )
    endif()
  elseif(NOT wheel_needed_by)
    set(kind leftover)
  endif()
  _opbuilder_wheel_fix(fix)
  set(${out_kind} "${kind}" PARENT_SCOPE)
  set(${out} "${text}\nFix: ${fix}" PARENT_SCOPE)
endfunction()

# Reports what is amiss with a torch that imports. Damage, which stops only CUDA builds, is left
# in the group `wheels` as its `problem`.
function(_opbuilder_audit_wheels)
  _opbuilder_load(python torch)
  set(wheels_problem "")
  set(leftovers "")
  _opbuilder_setting(skip_check OPBUILDER_SKIP_CUDA_CHECK OFF)
  set(severity error)
  if(skip_check)
    set(severity warning)
  endif()
  # CUDA 13's wheels have no suffix, but for a few.
  string(REGEX MATCH "^[0-9]+" major "${torch_cuda}")
  set(own_family "-cu${major}$")
  if(major GREATER_EQUAL 13)
    set(own_family "-cu${major}$|[a-z]$")
  endif()
  _opbuilder_json_indices(indices "${python_odd_wheels}")
  foreach(at IN LISTS indices)
    _opbuilder_json_read_item(wheel python_odd_wheels ${at})
    _opbuilder_judge_wheel(kind problem "${torch_cuda_libraries}")
    if(kind STREQUAL "damaged")
      _opbuilder_record_finding(${severity} ${wheel_name} "${problem}")
      if(wheels_problem STREQUAL "")
        set(wheels_problem "${problem}")
      endif()
    elseif(kind MATCHES "mismatched|slimmed" OR (kind STREQUAL "stray" AND NOT wheel_needed_by))
      _opbuilder_record_finding(warning ${wheel_name} "${problem}")
      _opbuilder_note(WARNING "${problem}")
    elseif(kind MATCHES "overlapping|stray")
      _opbuilder_record_finding(note ${wheel_name} "${problem}")
    elseif(kind STREQUAL "leftover" AND NOT wheel_name MATCHES "${own_family}")
      list(APPEND leftovers ${wheel_name})
    endif()
  endforeach()
  if(leftovers)
    _opbuilder_pip(fix uninstall ${leftovers})
    list(JOIN leftovers ", " leftovers)
    _opbuilder_record_finding(
      note
      leftovers
      "no package requires, and torch does not load, ${leftovers}.\nFix: ${fix}"
    )
  endif()
  _opbuilder_save(wheels problem)
endfunction()

# Sets <out> to the likeliest cause among the wheels for a failed `import torch`, with one fix
# for all of its kind, or to "". <error> is what the import said.
function(_opbuilder_blame_wheels out error)
  _opbuilder_load(python)
  set(${out} "" PARENT_SCOPE)
  # A Python error that names no library has another cause.
  if(error MATCHES "Error" AND NOT error MATCHES "\\.so|symbol")
    return()
  endif()
  _opbuilder_json_indices(indices "${python_odd_wheels}")
  foreach(suspect IN ITEMS "damaged|slimmed" "absent|mismatched" stray)
    set(messages "")
    set(fixes "")
    foreach(at IN LISTS indices)
      _opbuilder_json_read_item(wheel python_odd_wheels ${at})
      # Torch preloads any wheel with a library of a name that it knows.
      set(preloaded ${wheel_libraries})
      list(
        FILTER preloaded
        INCLUDE
        REGEX "/lib(cublas|cudart|cudnn|cufft|cuso|cusp|nccl|nvJit|nvrtc)"
      )
      _opbuilder_judge_wheel(kind problem "${preloaded}")
      if(kind MATCHES "^(${suspect})$")
        _opbuilder_split_problem(message fix "${problem}")
        string(REGEX REPLACE "^torch loads" "torch may load" message "${message}")
        list(APPEND messages "${message}")
        list(APPEND fixes "${fix}")
      endif()
    endforeach()
    if(NOT messages STREQUAL "")
      list(SUBLIST messages 0 4 messages)
      list(JOIN messages "\n" messages)
      list(JOIN fixes " && " fixes)
      set(${out} "${messages}\nFix: ${fixes}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Sets <out> to the cause and the fix if <library> of the component in the caller's part_*
# variables comes from a wheel that torch did not ask for, else to "".
function(_opbuilder_stray_wheel_cause out library)
  _opbuilder_load(python)
  set(${out} "" PARENT_SCOPE)
  _opbuilder_json_indices(indices "${python_odd_wheels}")
  foreach(at IN LISTS indices)
    _opbuilder_json_read_item(wheel python_odd_wheels ${at})
    if(wheel_libraries STREQUAL "" AND wheel_name MATCHES "^nvidia-${part_wheel}(-cu[0-9]+)?$")
      # Its list of files is gone.
      string(REGEX MATCH ".*-packages/nvidia/.*" wheel_libraries "${library}")
    endif()
    _opbuilder_judge_wheel(kind problem "${library}")
    if(library IN_LIST wheel_libraries AND kind MATCHES "mismatched|stray")
      set(${out} "${problem}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()
