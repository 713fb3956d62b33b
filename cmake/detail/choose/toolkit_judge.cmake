# Judges one candidate toolkit.
_opbuilder_include(base/inputs base/state base/struct base/text base/trust choose/search
  choose/toolkit_components probe/conda probe/toolkit
)

# Sets <out> to the `rank` of a toolkit of <version>, or to the `verdict` if torch rules that out.
function(_opbuilder_rank_toolkit out version has_nvcc)
  _opbuilder_load_only(torch cuda)
  _opbuilder_major_minor(wanted "${torch_cuda}")
  _opbuilder_setting(skip_check OPBUILDER_SKIP_CUDA_CHECK OFF)
  string(REGEX MATCH "^[0-9]+" major "${version}")
  set(rank 0)
  set(verdict "")
  if(wanted AND NOT wanted MATCHES "^${major}\\.")
    set(rank 4)
    if(NOT skip_check)
      set(verdict other_major)
    endif()
  elseif(wanted AND NOT wanted STREQUAL version)
    set(rank 2)
  endif()
  if(NOT has_nvcc)
    math(EXPR rank "${rank} + 1")
  endif()
  _opbuilder_struct(${out} rank verdict "wanted=CUDA ${wanted}" "release=CUDA ${version}")
  return(PROPAGATE ${out})
endfunction()

# As _opbuilder_search() describes. <needs> has `components`, a `version` or "", the `own` roots of
# the environment, and the roots that are `unfit`.
function(
  _opbuilder_judge_toolkit
  out
  out_details
  candidate
  needs
  rank_to_beat
)
  _opbuilder_unpack(it "&nvcc=${candidate}")
  _opbuilder_unpack(need "${needs}")
  # There may be hundreds of other environments, and most can be ruled out by their headers.
  if(it_origin MATCHES "^(peer|listed)$" AND NOT it_programs STREQUAL "")
    _opbuilder_inspect_folders(its "${it_path}")
    _opbuilder_rank_toolkit(rank "${its_runtime}" TRUE)
    _opbuilder_unpack(its "${rank}")
    if(its_runtime MATCHES "\\." AND (its_verdict OR NOT its_rank LESS rank_to_beat))
      _opbuilder_struct(${out} "${rank}" "label=CUDA ${its_runtime}")
      return(PROPAGATE ${out})
    endif()
  endif()
  _opbuilder_is_named(named "${it_origin}")
  if(NOT named AND NOT it_pinned)
    _opbuilder_distrust(${out} ${it_programs})
    if(NOT ${out} STREQUAL "")
      return(PROPAGATE ${out})
    endif()
  endif()

  _opbuilder_inspect_toolkit(toolkit fault "${it_path}" "${it_nvcc}")
  _opbuilder_unpack(its "${toolkit}")
  if(its_version STREQUAL "")
    set(${out} "${fault}")
    if(fault STREQUAL "" AND (named OR it_origin STREQUAL "path"))
      _opbuilder_struct(${out} verdict=holds_nothing "what=CUDA toolkit")
    endif()
    return(PROPAGATE ${out})
  endif()

  _opbuilder_rank_toolkit(rank ${its_version} "${its_nvcc}")
  _opbuilder_unpack(its "${rank}")
  set(lacks_nvcc FALSE)
  if("nvcc" IN_LIST need_components AND its_nvcc STREQUAL "")
    set(lacks_nvcc TRUE)
  endif()
  if(its_verdict)
    set(fault "")
  elseif(it_path IN_LIST need_unfit)
    _opbuilder_struct(fault verdict=no_host_fits)
  elseif(NOT fault STREQUAL "")
    # It says enough.
  elseif(its_rank LESS rank_to_beat AND (NOT lacks_nvcc OR it_path IN_LIST need_own))
    # The slow checks are only for one that can win.
    _opbuilder_is_in_peer(borrowed "${it_path}")
    if(it_pinned OR it_origin MATCHES "^option:")
      set(borrowed FALSE)
    endif()
    _opbuilder_locate_components(components "${toolkit}" ${borrowed})
    string(APPEND toolkit "${components}")
    _opbuilder_judge_components(fault "${toolkit}" "${needs}")
  elseif(lacks_nvcc)
    _opbuilder_struct(fault verdict=lacks lacking=nvcc found=)
  endif()
  _opbuilder_struct(${out} "${rank}" "label=CUDA ${its_full_version}" "${fault}")
  set(${out_details} "${toolkit}")
  return(PROPAGATE ${out} ${out_details})
endfunction()

# Sets <out> to the verdict on <toolkit>, whose components are located, or to "".
function(_opbuilder_judge_components out toolkit needs)
  _opbuilder_unpack(its "${toolkit}")
  _opbuilder_unpack(need "${needs}")
  set(${out} "")
  if(NOT its_nvcc STREQUAL "")
    _opbuilder_compiler_skew(${out} "${its_root}" ${its_version})
  endif()
  list(REMOVE_ITEM need_components ${its_found})
  list(JOIN need_components ", " lacking)
  if(NOT ${out} STREQUAL "")
    # It says enough.
  elseif(NOT lacking STREQUAL "")
    _opbuilder_struct(${out} verdict=lacks lacking "found=${its_found}")
  elseif(NOT need_version STREQUAL "")
    find_package_check_version("${its_full_version}" fits HANDLE_VERSION_RANGE)
    if(NOT fits)
      _opbuilder_struct(${out} verdict=other_version "version=${need_version}")
    endif()
  endif()
  return(PROPAGATE ${out})
endfunction()
