# What `opbuilder provision` is to download, and where a search finds it afterwards.
include_guard(GLOBAL)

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
  _opbuilder_load(python torch)
  set(${out} FALSE PARENT_SCOPE)
  if(torch_known AND python_glibc AND NOT CMAKE_CROSSCOMPILING)
    # Its nvcc starts at CUDA 12.
    if(part STREQUAL "compiler" OR torch_cuda VERSION_GREATER_EQUAL 12)
      set(${out} TRUE PARENT_SCOPE)
    endif()
  endif()
endfunction()

function(_opbuilder_provision_command out)
  _opbuilder_load_only(python executable)
  _opbuilder_shell_join(${out} opbuilder provision --python "${python_executable}")
  return(PROPAGATE ${out})
endfunction()

# Adds the offer to the refusal in the variable <_text>.
function(_opbuilder_offer_to_provision _text _part)
  _opbuilder_can_provision(_can ${_part})
  if(_can AND NOT _OPBUILDER_PROVISIONING)
    _opbuilder_provision_command(_command)
    string(APPEND ${_text} "\nTo download that into OpBuilder's cache instead: ${_command}")
    return(PROPAGATE ${_text})
  endif()
endfunction()

# Sets the caller's `name`, `packages` and `unwanted` for the toolkit <components>.
function(_opbuilder_toolkit_download label)
  _opbuilder_load(torch)
  string(REGEX MATCH "^([0-9]+)\\.([0-9]+)" version "${torch_cuda}")
  set(name ${label}${version})
  # Torch's own release, or the nearest before it.
  math(EXPR next "${CMAKE_MATCH_2} + 1")
  _opbuilder_cuda_conda_packages(packages ${version} ${ARGN})
  list(PREPEND packages "cuda-version>=${CMAKE_MATCH_1},<${CMAKE_MATCH_1}.${next}")
  set(unwanted "")
  foreach(component IN LISTS ARGN)
    _opbuilder_load_component(${component})
    # The libraries that load are torch's, so only their headers are of use.
    if(NOT part_core AND part_conda MATCHES "^(.*)-dev$")
      list(APPEND unwanted ${CMAKE_MATCH_1})
    endif()
  endforeach()
  return(PROPAGATE name packages unwanted)
endfunction()

# Sets the caller's `name` and `packages`.
function(_opbuilder_compiler_download role)
  _opbuilder_load(python host)
  _opbuilder_newest_fitting_gcc(newest ignored ${role})
  if(host_known AND host_fallback STREQUAL "no-pybind11" AND host_version MATCHES "^[0-9]+")
    # It is within nvcc's limit, but the pair fails on pybind11.
    math(EXPR newest "${CMAKE_MATCH_0} - 1")
  endif()
  _opbuilder_conda_platform(platform)
  set(name gcc${newest})
  # nvcc cannot read the headers of the newest glibc.
  set(packages gxx_${platform}=${newest} "sysroot_${platform}<=2.28")
  return(PROPAGATE name packages)
endfunction()

# The common components whose headers the chosen toolkit lacks. A library that torch does not bring
# is left to the environment, since no module may need a file of the cache.
function(_opbuilder_missing_common_headers out)
  _opbuilder_load(toolkit)
  set(names "")
  foreach(name IN LISTS toolkit_missing_common)
    if(toolkit_${name}_headers STREQUAL "")
      list(APPEND names ${name})
    endif()
  endforeach()
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

# As _opbuilder_next_download(), for CUDA code. Sets the caller's `name`, `packages` and `unwanted`.
function(_opbuilder_next_cuda_download out_problem)
  _opbuilder_choose_cuda(problem)
  _opbuilder_load(toolkit host)
  _opbuilder_can_provision(has_toolkit toolkit)
  _opbuilder_can_provision(has_compiler compiler)
  _opbuilder_missing_common_headers(missing)
  if(NOT toolkit_known)
    if(has_toolkit AND problem MATCHES "^no CUDA toolkit")
      _opbuilder_compiling_components(parts)
      _opbuilder_toolkit_download(cuda ${parts} cuda_driver)
      list(APPEND packages cuda-profiler-api)
    endif()
  elseif(has_compiler AND (NOT host_known OR host_fallback))
    _opbuilder_compiler_download(host)
  elseif(problem STREQUAL "" AND missing)
    list(GET missing 0 first)
    _opbuilder_missing_component_problem(problem ${first} ${first})
    if(has_toolkit)
      _opbuilder_toolkit_download(headers ${missing})
    endif()
  endif()
  set(${out_problem} "${problem}" PARENT_SCOPE)
  return(PROPAGATE name packages unwanted)
endfunction()

# Sets <out> to the next download as JSON, or to "" if none would help, and <out_problem> to what
# stops a build now. Which compiler fits is known only once there is an nvcc, so they come in turn.
function(_opbuilder_next_download out out_problem)
  set(name "")
  set(unwanted "")
  _opbuilder_find_torch(problem)
  _opbuilder_load(backend)
  if(problem STREQUAL "" AND "cuda" IN_LIST backend_ways)
    _opbuilder_use_backend(nvcc "")
    _opbuilder_next_cuda_download(problem)
  endif()
  if(problem STREQUAL "" AND name STREQUAL "")
    _opbuilder_choose_cxx_compiler(problem)
    _opbuilder_can_provision(has_compiler compiler)
    if(problem AND has_compiler)
      _opbuilder_compiler_download(cxx)
    endif()
  endif()

  set(${out} "" PARENT_SCOPE)
  if(NOT name STREQUAL "")
    _opbuilder_json_object(
      json
      "name=${name}"
      "packages:LIST=${packages}"
      "unwanted:LIST=${unwanted}"
    )
    set(${out} "${json}" PARENT_SCOPE)
  endif()
  set(${out_problem} "${problem}" PARENT_SCOPE)
endfunction()
