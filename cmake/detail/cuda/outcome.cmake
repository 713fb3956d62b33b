# What follows the search for a toolkit: a refusal, or the winner's notes and record.
include_guard(GLOBAL)

function(_opbuilder_no_toolkit_problem out wanted rows pinned_by)
  _opbuilder_load(torch)
  _opbuilder_candidate_table(table "${rows}")
  set(need "")
  if(wanted)
    string(REGEX MATCH "^[0-9]+" major "${wanted}")
    set(need " torch ${torch_version}, which needs CUDA ${major} (best: ${wanted})")
  endif()
  if(pinned_by MATCHES "^C")
    _opbuilder_unpin_command(fix ${pinned_by})
    set(problem "the toolkit chosen with ${pinned_by} cannot be used")
    if(need)
      string(APPEND problem " with${need}")
    endif()
  else()
    if(wanted STREQUAL "")
      set(wanted "${arg_VERSION}")
    endif()
    _opbuilder_cuda_install_command(fix "${wanted}" ${ARGN})
    set(problem "no CUDA toolkit fits${need}")
    _opbuilder_offer_to_close(table fix "${rows}")
    _opbuilder_offer_to_provision(table toolkit)
  endif()
  set(${out} "${problem}.${table}\nFix: ${fix}" PARENT_SCOPE)
endfunction()

# Reports and records the toolkit that won, and makes its view.
function(_opbuilder_accept_toolkit wanted rows)
  _opbuilder_load(toolkit)
  set(_OPBUILDER_TOOLKIT "${toolkit_root}" CACHE INTERNAL "")
  string(REGEX MATCH "^[0-9]+" major "${toolkit_version}")
  if(wanted AND NOT wanted MATCHES "^${major}\\.")
    _opbuilder_note(
      WARNING
      "using CUDA ${toolkit_version} with a torch built for ${wanted}, because of OPBUILDER_SKIP_CUDA_CHECK."
    )
  elseif(wanted AND NOT wanted STREQUAL toolkit_version)
    _opbuilder_note(
      STATUS
      "CUDA ${toolkit_version} is another minor version than torch's ${wanted}, which usually works"
    )
  endif()

  set(toolkit_missing_common "")
  set(inputs "${toolkit_nvcc}" ${toolkit_include_dirs} ${toolkit_library_dirs})
  _opbuilder_component_names(names)
  foreach(name IN LISTS names)
    _opbuilder_load_component(${name})
    if(NOT name IN_LIST toolkit_found AND part_common)
      list(APPEND toolkit_missing_common ${name})
    endif()
  endforeach()
  _opbuilder_depend_on(${inputs})
  _opbuilder_stamp(toolkit_stamp "${toolkit_nvcc}" "${toolkit_cudart_headers}/cuda_runtime_api.h")
  _opbuilder_nvcc_limits(toolkit_max_gcc toolkit_max_clang "${toolkit_include_dirs}")
  _opbuilder_save(toolkit stamp missing_common max_gcc max_clang)
  _opbuilder_make_toolkit_view()
  _opbuilder_check_nvrtc_builtins()
  _opbuilder_record_toolkit("${rows}")
endfunction()

function(_opbuilder_record_toolkit rows)
  _opbuilder_load(toolkit)
  set(components "")
  list(REMOVE_ITEM toolkit_found nvcc)
  foreach(name IN LISTS toolkit_found)
    _opbuilder_json_object(
      json
      "include_dir=${toolkit_${name}_headers}"
      "library=${toolkit_${name}_library}"
      "dll=${toolkit_${name}_dll}"
      "header_version=${toolkit_${name}_header_version}"
      "library_version=${toolkit_${name}_library_version}"
    )
    _opbuilder_json_append(components "\"${name}\":${json}")
  endforeach()
  _opbuilder_json_object(
    json
    "root=${toolkit_root}"
    "version=${toolkit_full_version}"
    "nvcc=${toolkit_nvcc}"
    "found_through=${toolkit_origin}"
    "components:JSON={${components}}"
    "missing:LIST=${toolkit_missing}"
    "candidates:JSON=[${rows}]"
  )
  _opbuilder_record_section(toolkit "${json}")
endfunction()
