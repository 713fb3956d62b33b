# What `opbuilder provision` is to download.
_opbuilder_include(base/json base/state base/struct base/tables enable/commit
  explain/toolkit_commands probe/components probe/conda probe/linking probe/provisioned
)

# Sets the caller's `name`, `packages` and `unwanted` for the toolkit <components>.
function(_opbuilder_toolkit_download label)
  _opbuilder_load_only(torch cuda)
  string(REGEX MATCH "^([0-9]+)\\.([0-9]+)" version "${torch_cuda}")
  set(name ${label}${version})
  # Torch's own release, or the nearest before it.
  math(EXPR next "${CMAKE_MATCH_2} + 1")
  _opbuilder_cuda_conda_packages(packages ${version} ${ARGN})
  list(PREPEND packages "cuda-version>=${CMAKE_MATCH_1},<${CMAKE_MATCH_1}.${next}")
  set(unwanted "")
  foreach(component IN LISTS ARGN)
    _opbuilder_load_entry(part component ${component})
    # The libraries that load are torch's, so only their headers are of use.
    if(NOT part_core AND part_conda MATCHES "^(.*)-dev$")
      list(APPEND unwanted ${CMAKE_MATCH_1})
    endif()
  endforeach()
  return(PROPAGATE name packages unwanted)
endfunction()

# Sets the caller's `name` and `packages`.
function(_opbuilder_compiler_download role)
  _opbuilder_load(host)
  _opbuilder_newest_fitting_gcc(newest ignored ${role})
  if(host_known AND host_fallback STREQUAL "no_pybind11" AND host_version MATCHES "^[0-9]+")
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
  _opbuilder_decide(cuda DEVICE REQUIRED)
  _opbuilder_field(code "${cuda_problem}" code)
  _opbuilder_load_only(toolkit)
  _opbuilder_load_only(host fallback)
  _opbuilder_can_provision(has_toolkit toolkit)
  _opbuilder_can_provision(has_compiler compiler)
  _opbuilder_missing_common_headers(missing)
  if(NOT toolkit_known)
    if(has_toolkit AND code STREQUAL "no_toolkit")
      _opbuilder_compiling_components(parts)
      _opbuilder_toolkit_download(cuda ${parts} cuda_driver)
      list(APPEND packages cuda-profiler-api)
    endif()
  elseif(has_compiler AND (NOT host_known OR host_fallback))
    _opbuilder_compiler_download(host)
  elseif(cuda_problem STREQUAL "" AND missing)
    list(GET missing 0 first)
    _opbuilder_struct(cuda_problem code=missing_component name=${first} what=${first} headers=)
    if(has_toolkit)
      _opbuilder_toolkit_download(headers ${missing})
    endif()
  endif()
  set(${out_problem} "${cuda_problem}" PARENT_SCOPE)
  return(PROPAGATE name packages unwanted)
endfunction()

# Sets <out> to the next download as JSON, or to "" if none would help, and <out_problem> to what
# stops a build now. Which compiler fits is known only once there is an nvcc, so they come in turn.
function(_opbuilder_next_download out out_problem)
  set(name "")
  set(unwanted "")
  _opbuilder_decide(it NO_CLANG)
  _opbuilder_load_only(backend toolkit)
  if(it_problem STREQUAL "" AND backend_toolkit STREQUAL "cuda")
    _opbuilder_next_cuda_download(it_problem)
  endif()
  if(it_problem STREQUAL "" AND name STREQUAL "")
    _opbuilder_decide(it CXX)
    _opbuilder_can_provision(has_compiler compiler)
    if(NOT it_problem STREQUAL "" AND has_compiler)
      _opbuilder_compiler_download(cxx)
    endif()
  endif()

  set(json "")
  if(NOT name STREQUAL "")
    _opbuilder_json_object(json name=${name} "packages:LIST=${packages}"
      "unwanted:LIST=${unwanted}"
    )
  endif()
  set(${out} "${json}" PARENT_SCOPE)
  set(${out_problem} "${it_problem}" PARENT_SCOPE)
endfunction()
