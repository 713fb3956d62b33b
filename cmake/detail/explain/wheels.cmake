# What is amiss with NVIDIA's wheels, and the command that puts one right for all who need it.
_opbuilder_include(base/inputs base/state base/struct explain/explain explain/installers
  explain/report probe/wheels
)

function(_opbuilder_explain_wheel)
  set(wheel "${it_name} ${it_version}")
  list(JOIN it_rivals " and " rivals)
  list(JOIN it_needed_by " and " others)
  set(text_slimmed "${wheel} is installed, but its ${it_file} is gone.")
  set(
    text_damaged
    "${text_slimmed}\nWheels for two CUDA versions share files, so removing one may do that."
  )
  set(text_overwritten "${rivals} has overwritten ${it_file} of ${wheel}, which torch requires.")
  set(text_absent "torch requires ${it_requirement}, which is not installed.")
  set(text_mismatched "${wheel} is installed, but torch requires ${it_requirement}.")
  set(text_overlapping "${wheel} shares files with ${rivals}: removing one damages the other.")
  set(text_stray "torch ${it_loads} ${it_file} from ${wheel}, a wheel that it does not require.")
  if(it_needed_by)
    string(
      APPEND text_stray
      "\nIt came with ${others}, which would then need an environment of its own."
    )
  endif()
  set(text "${text_${it_state}}")

  set(wanted "${it_requirement}")
  if(it_fits)
    set(wanted "${it_name}==${it_version}")
  endif()
  if(it_state STREQUAL "overlapping")
    set(fix "")
  elseif(it_requirement STREQUAL "")
    _opbuilder_pip(fix uninstall ${it_name})
  elseif("${it_missing}${it_overwritten}" STREQUAL "")
    _opbuilder_pip_install(fix "${wanted}")
  else()
    # Removing either owner of a file deletes it, so the install must come last.
    _opbuilder_pip(remove uninstall ${it_name} ${it_rivals})
    _opbuilder_pip_install(fix --force-reinstall --no-deps "${wanted}")
    set(fix "${remove} && ${fix}")
  endif()
  return(PROPAGATE text fix)
endfunction()

# For a torch that imports.
function(_opbuilder_audit_wheels)
  _opbuilder_load_only(torch cuda)
  _opbuilder_setting(skip_check OPBUILDER_SKIP_CUDA_CHECK OFF)
  # CUDA 13's wheels have no suffix, but for a few.
  string(REGEX MATCH "^[0-9]+" major "${torch_cuda}")
  set(own_family "-cu${major}$")
  if(major GREATER_EQUAL 13)
    set(own_family "-cu${major}$|[a-z]$")
  endif()
  set(leftovers "")
  _opbuilder_wheel_states(wheels)
  foreach(wheel IN LISTS wheels)
    _opbuilder_unpack(wheel "${wheel}")
    if(wheel_state MATCHES "damaged|overwritten" AND skip_check)
      set(how SILENT warning)
    elseif(wheel_state MATCHES "damaged|overwritten")
      set(how SILENT error)
    elseif(
      wheel_state MATCHES "mismatched|slimmed"
      OR (wheel_state STREQUAL "stray" AND NOT wheel_needed_by)
    )
      set(how WARNING warning)
    elseif(wheel_state MATCHES "overlapping|stray")
      set(how SILENT note)
    else()
      if(wheel_state STREQUAL "leftover" AND NOT wheel_name MATCHES "${own_family}")
        list(APPEND leftovers ${wheel_name})
      endif()
      continue()
    endif()
    list(POP_FRONT how level severity)
    _opbuilder_explain(why "${wheel}")
    _opbuilder_note(${level} "${why_text}" FIX "${why_fix}" SUBJECT ${wheel_name}
      SEVERITY ${severity}
    )
  endforeach()
  if(leftovers)
    _opbuilder_pip(fix uninstall ${leftovers})
    list(JOIN leftovers ", " leftovers)
    _opbuilder_note(SILENT "no package requires, and torch does not load, ${leftovers}."
      FIX "${fix}" SUBJECT leftovers SEVERITY note
    )
  endif()
endfunction()

# Sets <out> to the likeliest cause among the wheels for a failed `import torch`, or to "", and
# <out_fix> to one fix for all of its kind. <error> is what the import said.
function(_opbuilder_blame_wheels out out_fix error)
  _opbuilder_load_only(python odd_wheels)
  set(${out} "" PARENT_SCOPE)
  # A Python error that names no library has another cause.
  if(error MATCHES "Error" AND NOT error MATCHES "\\.so|symbol")
    return()
  endif()
  foreach(suspect IN ITEMS "damaged|overwritten|slimmed" "absent|mismatched" stray)
    set(texts "")
    set(fixes "")
    foreach(wheel IN LISTS python_odd_wheels)
      # Torch preloads any wheel with a library of a name that it knows.
      _opbuilder_field(preloaded "${wheel}" libraries)
      list(
        FILTER preloaded
        INCLUDE
        REGEX "/lib(cublas|cudart|cudnn|cufft|cuso|cusp|nccl|nvJit|nvrtc)"
      )
      _opbuilder_wheel_state(wheel "${wheel}" "${preloaded}")
      _opbuilder_field(state "${wheel}" state)
      if(state MATCHES "^(${suspect})$")
        _opbuilder_explain(why "${wheel}&loads=may load")
        list(APPEND texts "${why_text}")
        list(APPEND fixes "${why_fix}")
      endif()
    endforeach()
    if(NOT texts STREQUAL "")
      list(SUBLIST texts 0 4 texts)
      list(JOIN texts "\n" ${out})
      list(REMOVE_DUPLICATES fixes)
      list(JOIN fixes " && " ${out_fix})
      return(PROPAGATE ${out} ${out_fix})
    endif()
  endforeach()
endfunction()
