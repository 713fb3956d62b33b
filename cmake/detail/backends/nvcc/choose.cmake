# Chooses a toolkit and a host compiler for its nvcc.
_opbuilder_include(base/state base/struct choose/choices choose/compilers choose/toolkit
  choose/toolkit_candidates probe/compiler probe/toolkit
)

# If no host compiler fits the best toolkit, one may fit the next two. If not, the refusal is about
# the best.
function(_opbuilder_nvcc_choose out)
  _opbuilder_load_only(toolkit root)
  _opbuilder_load_only(host path origin)
  if(CMAKE_CUDA_COMPILER_LOADED)
    # A project that uses the modules alone may have enabled CUDA with other programs than they
    # chose.
    _opbuilder_nvcc_root(root "${CMAKE_CUDA_COMPILER}")
    _opbuilder_real_compiler(compiler "${CMAKE_CUDA_HOST_COMPILER}")
    if(NOT root STREQUAL toolkit_root)
      _opbuilder_assume(toolkit "")
      _opbuilder_assume(host "")
    elseif(
      NOT compiler STREQUAL host_path
      AND NOT host_origin MATCHES ":CMAKE_CUDA_FLAGS$|^nvcc_default$"
    )
      _opbuilder_assume(host "")
    endif()
  endif()

  _opbuilder_choose_toolkit_and_host(${out} unfit)
  _opbuilder_pinned_toolkit(pinned)
  if(unfit STREQUAL "" OR toolkit_known OR NOT pinned STREQUAL "")
    return(PROPAGATE ${out})
  endif()
  set(root "${unfit}")
  foreach(attempt RANGE 1)
    _opbuilder_choose_toolkit_and_host(choices also_unfit ${unfit})
    list(APPEND unfit ${also_unfit})
    list(GET choices -1 last)
    _opbuilder_field(problem "${last}" problem)
    if(problem STREQUAL "")
      _opbuilder_field(notes "${last}" notes)
      _opbuilder_add_note(code=passed_toolkit listed=TRUE root)
      _opbuilder_struct(more notes)
      # The host compiler's choice is the last.
      set(${out} "${choices}${more}")
      break()
    elseif(also_unfit STREQUAL "")
      break()
    endif()
  endforeach()
  return(PROPAGATE ${out})
endfunction()

# Leaves out the roots that follow. Sets <out_unfit> to the toolkit's if no host compiler fits it.
function(_opbuilder_choose_toolkit_and_host out out_unfit)
  set(choices "")
  set(problem "")
  set(${out_unfit} "" PARENT_SCOPE)
  _opbuilder_add_choices(_opbuilder_choose_cuda_compiler_toolkit ${ARGN})
  if(problem STREQUAL "")
    _opbuilder_add_choices(_opbuilder_choose_host)
    if(NOT problem STREQUAL "")
      _opbuilder_load_only(toolkit root)
      set(${out_unfit} "${toolkit_root}" PARENT_SCOPE)
    endif()
  endif()
  set(${out} "${choices}" PARENT_SCOPE)
endfunction()

function(_opbuilder_nvcc_architecture_flags out)
  list(
    TRANSFORM ARGN
    REPLACE "^(.*)/(.*)$" "-gencode=arch=compute_\\1,code=\\2"
    OUTPUT_VARIABLE flags
  )
  set(${out} "${flags}" PARENT_SCOPE)
endfunction()
