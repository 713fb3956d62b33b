# Why no toolkit fits, and what is amiss with the one that was chosen.
_opbuilder_include(base/backends base/state base/struct base/tables base/text explain/candidates
  explain/explain explain/installers explain/settings explain/toolkit_commands explain/wording
  probe/components
)

function(_opbuilder_explain_no_toolkit)
  _opbuilder_load_only(torch cuda version)
  _opbuilder_major_minor(wanted "${torch_cuda}")
  _opbuilder_candidate_table(table "${it_candidates}")
  set(need "")
  if(wanted)
    string(REGEX MATCH "^[0-9]+" major "${wanted}")
    set(need " torch ${torch_version}, which needs CUDA ${major} (best: ${wanted})")
  else()
    set(wanted "${it_version}")
  endif()
  _opbuilder_first_with(pinned "${it_candidates}" origin "option:.*")
  if(pinned STREQUAL "")
    set(text "no CUDA toolkit fits${need}.")
    _opbuilder_cuda_install_command(fix "${wanted}" ${it_lacking})
    _opbuilder_suggest_chmod("${it_candidates}")
    _opbuilder_suggest_provision(toolkit)
  else()
    _opbuilder_field(origin "${pinned}" origin)
    _opbuilder_unpin_command(fix ${origin})
    _opbuilder_origin_words(origin ${origin})
    string(REGEX REPLACE "^ " " with " need "${need}")
    set(text "the toolkit chosen with ${origin} cannot be used${need}.")
  endif()
  return(PROPAGATE text table hint fix)
endfunction()

function(_opbuilder_explain_two_toolkits)
  set(
    text
    "two toolkits were chosen: ${it_named} in CUDAToolkit_ROOT, and ${it_root} in CMAKE_CUDA_COMPILER."
  )
  _opbuilder_unpin_command(fix option:CMAKE_CUDA_COMPILER)
  return(PROPAGATE text fix)
endfunction()

function(_opbuilder_explain_not_one_folder)
  set(
    text
    "${it_name}=${it_value} is not one toolkit's folder, which other build tools need it to be."
  )
  _opbuilder_export_command(fix ${it_name} "${it_meant}")
  return(PROPAGATE text fix)
endfunction()

# For code that needs the component it_name. it_what says how it was asked for.
function(_opbuilder_explain_missing_component)
  _opbuilder_load_only(toolkit missing_common version)
  set(wanted ${toolkit_missing_common} ${it_name})
  list(REMOVE_DUPLICATES wanted)
  _opbuilder_call_step(install_command fix ${wanted})
  list(JOIN wanted ", " wanted)
  _opbuilder_load_only(backend label)
  if(NOT backend_label)
    set(backend_label CUDA)
  endif()
  set(text "${it_what} is needed, but ${backend_label} ${toolkit_version} here lacks ${wanted}.")
  if(it_headers AND it_name IN_LIST toolkit_missing_common)
    _opbuilder_suggest_provision(toolkit)
  endif()
  return(PROPAGATE text hint fix)
endfunction()

# <name> is the component, and <what> the words for it. Words to put before the refusal follow.
function(_opbuilder_refuse_missing_component name what)
  _opbuilder_struct(problem code=missing_component name what headers=)
  _opbuilder_refuse_if("${problem}" "${ARGN}")
endfunction()

function(_opbuilder_explain_no_nvrtc_builtins)
  set(text "${it_folder} holds NVRTC but no nvrtc-builtins DLL, so NVRTC can compile nothing.")
  _opbuilder_cuda_complete_command(fix nvrtc)
  _opbuilder_installer(installer)
  if(installer STREQUAL "conda")
    string(APPEND fix " --force-reinstall")
  endif()
  return(PROPAGATE text fix)
endfunction()

# Sets the caller's `text` to the skew, its `hint` to any cause, and its `fix`.
function(_opbuilder_describe_skew)
  set(
    text
    "the ${it_name} headers in ${it_headers} are ${it_declared}, but the library that loads is ${it_present}"
  )
  if(it_cause STREQUAL "")
    _opbuilder_load_entry(part component ${it_name})
    set(names ${it_name})
    if(part_core)
      _opbuilder_compiling_components(names)
    endif()
    _opbuilder_load_only(torch cuda)
    _opbuilder_major_minor(wanted "${torch_cuda}")
    _opbuilder_cuda_install_command(fix "${wanted}" ${names})
  else()
    _opbuilder_explain(cause "${it_cause}")
    set(hint "\n${cause_text}")
    set(fix "${cause_fix}")
  endif()
  return(PROPAGATE text hint fix)
endfunction()

function(_opbuilder_explain_old_library)
  _opbuilder_describe_skew()
  string(APPEND text ":\n  ${it_library}\nCode that calls a newer function would not import.")
  return(PROPAGATE text hint fix)
endfunction()

function(_opbuilder_explain_newer_headers)
  _opbuilder_describe_skew()
  string(APPEND text ". Code that calls a newer function will not import.")
  return(PROPAGATE text hint fix)
endfunction()
