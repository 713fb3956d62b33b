# What `opbuilder provision` has downloaded, and what it could.
_opbuilder_include(base/cache base/inputs base/state probe/conda probe/layouts)

function(_opbuilder_provisioned_environments out)
  _opbuilder_cache_root(root)
  set(prefixes "")
  if(NOT root STREQUAL "")
    _opbuilder_depend_on("${root}/provisioned")
    _opbuilder_environments_in(prefixes "${root}/provisioned")
  endif()
  set(${out} "${prefixes}" PARENT_SCOPE)
endfunction()

# The folders of the math libraries' headers for CUDA <major>.
function(_opbuilder_provisioned_headers out major)
  _opbuilder_provisioned_environments(prefixes)
  list(FILTER prefixes INCLUDE REGEX "/headers${major}\\.[^/]*$")
  set(all "")
  foreach(prefix IN LISTS prefixes)
    _opbuilder_layout_dirs(dirs include toolkit "${prefix}")
    list(APPEND all ${dirs})
  endforeach()
  set(${out} "${all}" PARENT_SCOPE)
endfunction()

# Whether conda-forge has a <part>, toolkit or compiler, for this torch.
function(_opbuilder_can_provision out part)
  _opbuilder_load_only(python glibc)
  _opbuilder_load_only(torch cuda)
  set(${out} FALSE PARENT_SCOPE)
  if(torch_known AND python_glibc AND NOT CMAKE_CROSSCOMPILING)
    # Its nvcc starts at CUDA 12.
    if(part STREQUAL "compiler" OR torch_cuda VERSION_GREATER_EQUAL 12)
      set(${out} TRUE PARENT_SCOPE)
    endif()
  endif()
endfunction()
