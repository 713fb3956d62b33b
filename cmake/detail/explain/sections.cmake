# The record's section for each choice.
_opbuilder_include(base/json base/struct explain/record explain/wording)

# <described> are its candidates in words.
function(_opbuilder_record_choice choice described)
  _opbuilder_unpack(it "&origin=&winner=-${choice}")
  _opbuilder_origin_words(origin "${it_origin}")
  set(rows "")
  foreach(candidate IN LISTS described)
    _opbuilder_unpack(row "${candidate}")
    _opbuilder_json_object(row "path=${row_path}" "version=${row_label}"
      "found_through=${row_found_through}" "rejected=${row_rejected}"
    )
    _opbuilder_json_append(rows "${row}")
  endforeach()
  set(rows "candidates:JSON=[${rows}]")
  set(name ${it_subject})
  string(REGEX REPLACE "^(cxx|host|sycl)$" "\\1_compiler" name ${name})
  string(REPLACE clang host_compiler name ${name})
  _opbuilder_field(problem "${choice}" problem)

  if(name STREQUAL "python")
    _opbuilder_json_object(json "executable=${it_executable}" "version=${it_version}"
      "prefix=${it_prefix}" "${rows}"
    )
  elseif(it_winner STREQUAL "")
    _opbuilder_json_object(json "${rows}")
  elseif(it_winner STREQUAL "-" AND NOT problem STREQUAL "")
    # It failed before any search.
    return()
  elseif(name STREQUAL "torch")
    _opbuilder_json_object(json "version=${it_version}" "root=${it_root}" "cuda=${it_cuda}"
      "hip=${it_hip}" "xpu=${it_xpu}" "cxx_standard:JSON=${it_cxx_standard}"
      "cxx11_abi:BOOL=${it_cxx11_abi}" "libstdcxx=${it_libstdcxx}" "openmp=${it_openmp}"
      "libraries:LIST=${it_libraries}" "found_through=${origin}"
    )
  elseif(name STREQUAL "backend")
    _opbuilder_json_object(json "name=${it_name}" "label=${it_label}" "found_through=${origin}")
  elseif(name STREQUAL "toolkit")
    _opbuilder_components_json(components "${choice}")
    _opbuilder_json_object(json "root=${it_root}" "version=${it_full_version}" "nvcc=${it_nvcc}"
      "found_through=${origin}" "components:JSON=${components}" "missing:LIST=${it_missing}"
      "${rows}"
    )
  elseif(name STREQUAL "sycl_compiler")
    _opbuilder_json_object(json "path=${it_path}" "version=${it_version}" "root=${it_root}"
      "runtime=${it_runtime}" "ocloc=${it_ocloc}" "found_through=${origin}" "${rows}"
    )
  elseif(name STREQUAL "archs")
    set(name architectures)
    string(REPLACE ";" "," sizes "[${it_warp_sizes}]")
    _opbuilder_json_object(json "list:LIST=${it_list}" "found_through=${origin}"
      "warp_sizes:JSON=${sizes}"
    )
  else()
    _opbuilder_json_object(json "path=${it_path}" "id=${it_id}" "version=${it_version}"
      "found_through=${origin}" "nvcc_flags:LIST=${it_nvcc_flags}" "${rows}"
    )
  endif()
  _opbuilder_record_section(${name} "${json}")
endfunction()

function(_opbuilder_components_json out toolkit)
  _opbuilder_unpack(its "${toolkit}")
  set(components "")
  list(REMOVE_ITEM its_found nvcc)
  foreach(name IN LISTS its_found)
    _opbuilder_json_object(json "include_dir=${its_${name}_headers}"
      "library=${its_${name}_library}" "dll=${its_${name}_dll}"
      "header_version=${its_${name}_header_version}"
      "library_version=${its_${name}_library_version}"
    )
    _opbuilder_json_append(components "\"${name}\":${json}")
  endforeach()
  set(${out} "{${components}}" PARENT_SCOPE)
endfunction()
