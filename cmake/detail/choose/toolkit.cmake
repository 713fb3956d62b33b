# Chooses the CUDA toolkit.
_opbuilder_include(base/backends base/files base/inputs base/links base/state base/struct
  base/systems base/tables base/text choose/choices choose/search choose/skew
  choose/toolkit_candidates choose/toolkit_judge probe/components probe/layouts probe/toolkit
  probe/wheels
)

# Sets <out> to the choice, or to "" if the toolkit that is known will do. <needs> is a struct of
# `components`, and optionally the `version` that find_package() was given, and roots that are
# `unfit`.
function(_opbuilder_choose_toolkit out needs)
  set(${out} "" PARENT_SCOPE)
  _opbuilder_own_toolkit_roots(own)
  _opbuilder_struct(needs version= unfit= own "${needs}")
  _opbuilder_unpack(need "${needs}")
  _opbuilder_load_only(toolkit found origin root nvcc)
  set(lacking "${need_components}")
  list(REMOVE_ITEM lacking ${toolkit_found})
  if(toolkit_known AND NOT lacking AND need_version STREQUAL "")
    return()
  endif()

  _opbuilder_pinned_toolkit(candidates)
  _opbuilder_conflicting_pins(problem "${candidates}")
  if(problem STREQUAL "")
    _opbuilder_cuda_target_problem(problem)
  endif()
  if(NOT problem STREQUAL "")
    _opbuilder_struct(${out} subject=toolkit problem)
    return(PROPAGATE ${out})
  endif()
  set(notes "")
  _opbuilder_has_device_compiler(has_compiler)
  if(candidates STREQUAL "" AND toolkit_known AND has_compiler)
    # One build has one nvcc.
    _opbuilder_pack(candidates toolkit origin nvcc)
    _opbuilder_struct(candidates "${candidates}" "path=${toolkit_root}" pinned=TRUE)
  elseif(candidates STREQUAL "")
    _opbuilder_toolkit_candidates(candidates)
  endif()

  set(first_notes "${notes}")
  set(notes "")
  _opbuilder_search(toolkit _opbuilder_locate_toolkit _opbuilder_judge_toolkit "${needs}"
    "${candidates}"
  )
  _opbuilder_field(winner "${toolkit}" winner)
  if(winner STREQUAL "")
    _opbuilder_no_toolkit_problem(problem "${toolkit}" "${needs}")
  else()
    _opbuilder_complete_toolkit(toolkit problem "${toolkit}")
  endif()
  # Damage to torch's wheels stops only CUDA builds. It may also be why the search failed.
  _opbuilder_setting(skip_check OPBUILDER_SKIP_CUDA_CHECK OFF)
  _opbuilder_damaged_wheel(damaged)
  if(NOT damaged STREQUAL "" AND NOT skip_check)
    set(problem "${damaged}")
  endif()
  _opbuilder_struct(${out} subject=toolkit "${toolkit}" first_notes notes problem)
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_damaged_wheel out)
  _opbuilder_load_only(torch)
  set(${out} "")
  if(torch_known)
    _opbuilder_wheel_states(wheels)
    _opbuilder_first_with(${out} "${wheels}" state "damaged|overwritten")
  endif()
  return(PROPAGATE ${out})
endfunction()

# What is `lacking` leaves out the components that the environment's own toolkit has.
function(_opbuilder_no_toolkit_problem out search needs)
  _opbuilder_unpack(need "${needs}")
  _opbuilder_field(candidates "${search}" candidates)
  set(lacking "${need_components}")
  foreach(candidate IN LISTS candidates)
    _opbuilder_unpack(it "${candidate}")
    if(it_verdict STREQUAL "lacks" AND it_path IN_LIST need_own AND it_rank LESS 2)
      list(REMOVE_ITEM lacking ${it_found})
    endif()
  endforeach()
  string(REGEX REPLACE "\\.\\.\\..*" "" version "${need_version}")
  _opbuilder_struct(${out} code=no_toolkit candidates lacking version)
  return(PROPAGATE ${out})
endfunction()

# Adds to the winner all that a build needs of it. Adds to the caller's `notes`.
function(_opbuilder_complete_toolkit out out_problem toolkit)
  _opbuilder_check_skew(versions ${out_problem} "${toolkit}")
  string(APPEND toolkit "${versions}")
  _opbuilder_unpack(its "${toolkit}")
  _opbuilder_load_only(torch cuda)
  _opbuilder_major_minor(wanted "${torch_cuda}")
  set(version ${its_version})
  if(its_rank GREATER_EQUAL 4)
    _opbuilder_add_note(code=unchecked_major level=WARNING version wanted)
  elseif(its_rank GREATER_EQUAL 2)
    _opbuilder_add_note(code=other_minor version wanted)
  endif()
  # NVRTC opens its builtins by name at its first compile, long after the import.
  if(NOT its_nvrtc_dll STREQUAL "")
    cmake_path(GET its_nvrtc_dll PARENT_PATH folder)
    _opbuilder_library_file(builtins dll nvrtc-builtins "${folder}")
    if(builtins STREQUAL "")
      _opbuilder_add_note(code=no_nvrtc_builtins subject=nvrtc folder)
    endif()
  endif()

  set(missing_common "")
  set(refusals "")
  set(links "")
  _opbuilder_component_names(names)
  foreach(name IN LISTS names)
    _opbuilder_load_entry(part component ${name} common files headers separate)
    if(NOT name IN_LIST its_found AND part_common)
      list(APPEND missing_common ${name})
    endif()
    if(NOT its_${name}_headers STREQUAL "")
      _opbuilder_glob(entries "${its_${name}_headers}" ${part_files})
      list(APPEND links ${entries})
    elseif(part_headers AND NOT part_separate)
      _opbuilder_struct(refusal code=missing_component name "what=<header>"
        "headers=${part_headers}"
      )
      list(APPEND refusals "${refusal}")
    endif()
  endforeach()
  # A folder that holds only CUDA is shown whole, with the parts that we have no entry for.
  _opbuilder_glob(foreign "${its_cudart_headers}" stdio.h zlib.h "python3*")
  if(foreign STREQUAL "")
    _opbuilder_glob(entries "${its_cudart_headers}" "*")
    list(APPEND links ${entries})
  endif()
  _opbuilder_stamp(stamp "${its_nvcc}" "${its_cudart_headers}/cuda_runtime_api.h")
  _opbuilder_link_folder(includes cuda "${stamp}" ${links})

  _opbuilder_depend_on("${its_nvcc}" ${its_include_dirs} ${its_library_dirs})
  _opbuilder_nvcc_limits(max_gcc max_clang "${its_include_dirs}")
  _opbuilder_struct(${out} "${toolkit}" stamp includes refusals missing_common max_gcc max_clang
    cache_entry=_OPBUILDER_TOOLKIT
  )
  return(PROPAGATE ${out} ${out_problem} notes)
endfunction()

function(_opbuilder_choose_cuda_runtime out)
  _opbuilder_struct(needs "components=cudart;crt")
  _opbuilder_choose_toolkit(${out} "${needs}")
  return(PROPAGATE ${out})
endfunction()

# The toolkit for compiling .cu files, from among those whose roots do not follow.
function(_opbuilder_choose_cuda_compiler_toolkit out)
  _opbuilder_compiling_components(components)
  _opbuilder_struct(needs components "unfit=${ARGN}")
  _opbuilder_choose_toolkit(${out} "${needs}")
  return(PROPAGATE ${out})
endfunction()
