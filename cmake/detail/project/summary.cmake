# The configure summary: what was chosen, and why. Each line is printed once.
include_guard(GLOBAL)

function(_opbuilder_summary_line title text origin)
  _opbuilder_first_time(first "summary ${title}${text}")
  if(first AND NOT _opbuilder_quiet)
    string(SUBSTRING "${title}             " 0 14 title)
    message(STATUS "OpBuilder: ${title} ${text} (from ${origin})")
  endif()
endfunction()

function(_opbuilder_print_summary)
  _opbuilder_load(
    python
    torch
    backend
    toolkit
    cxx
    host
    archs
  )
  if(torch_known)
    _opbuilder_torch_runtime(version)
    string(STRIP "${backend_label} ${version}" kind)
    if(backend_label STREQUAL "" OR (backend_ways AND version STREQUAL ""))
      set(kind "no CUDA")
    endif()
    _opbuilder_summary_line(
      torch
      "${torch_version}, ${kind}, C++${torch_cxx_standard}, in ${torch_home}"
      "${torch_origin}"
    )
  endif()
  if(toolkit_known)
    set(runtime CUDA)
    if(backend_runtime STREQUAL "hip")
      set(runtime HIP)
    endif()
    _opbuilder_summary_line(
      toolkit
      "${runtime} ${toolkit_full_version}, ${toolkit_root}"
      "${toolkit_origin}"
    )
  endif()
  if(cxx_known)
    _opbuilder_summary_line("C++ compiler" "${cxx_label}, ${cxx_path}" "${cxx_origin}")
  endif()
  if(host_known)
    set(title "host compiler")
    if("clang" IN_LIST backend_ways)
      set(title "GPU compiler")
    endif()
    _opbuilder_summary_line("${title}" "${host_label}, ${host_path}" "${host_origin}")
  endif()
  if(archs_known)
    list(JOIN archs_list " " list)
    _opbuilder_summary_line(architectures "${list}" "${archs_origin}")
    if(archs_origin STREQUAL "torch's list")
      list(LENGTH archs_list count)
      set(example -DCMAKE_CUDA_ARCHITECTURES=90)
      if(backend_architecture_variables AND archs_list)
        list(GET backend_architecture_variables -1 variable)
        list(GET archs_list -1 last)
        set(example ${variable}=${last})
      endif()
      _opbuilder_note(
        STATUS
        "no GPU is visible, so each kernel is compiled for ${count} architectures. To cut that, name yours, as in ${example}"
      )
    endif()
  endif()
  if(toolkit_known AND torch_known AND toolkit_missing_common)
    list(JOIN toolkit_missing_common ", " missing)
    _opbuilder_note(
      STATUS
      "the toolkit lacks ${missing}; code that needs one gets the install command"
    )
  endif()
endfunction()
