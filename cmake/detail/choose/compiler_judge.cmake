# Judges one candidate compiler: by its version, and then by a real compile.
_opbuilder_include(base/machine base/state base/struct base/trust choose/search probe/compiler
  probe/linking probe/msvc
)

# As _opbuilder_search() describes. <needs> names two functions, which each take (<out> <compiler>
# <needs>) and return a verdict or "": `versions`, and the slow `trial`.
function(
  _opbuilder_judge_compiler
  out
  out_details
  candidate
  needs
  rank_to_beat
  judged
)
  _opbuilder_unpack(it "${candidate}")
  _opbuilder_unpack(need "${needs}")
  _opbuilder_is_named(named "${it_origin}")
  if(NOT named)
    _opbuilder_distrust(${out} "${it_path}")
    if(NOT ${out} STREQUAL "")
      return(PROPAGATE ${out})
    endif()
  endif()
  _opbuilder_inspect_compiler(compiler "${it_path}")
  _opbuilder_unpack(its "${compiler}")
  set(verdict "")
  if(its_verdict STREQUAL "")
    cmake_language(CALL ${need_versions} verdict "${compiler}" "${needs}")
  endif()

  # Many environments hold the same compiler, and a trial takes seconds.
  string(MD5 kind "${its_label}|${its_glibc_minor}|${its_glibcxx}")
  string(REGEX MATCHALL "&failed=${kind}" failures "${judged}")
  if(NOT "${its_verdict}${verdict}" STREQUAL "" OR rank_to_beat EQUAL 0)
    # There is nothing to try.
  elseif(failures MATCHES ";")
    _opbuilder_struct(verdict verdict=not_tried)
  else()
    cmake_language(CALL ${need_trial} verdict "${compiler}" "${needs}")
    if(NOT verdict STREQUAL "")
      _opbuilder_struct(verdict "${verdict}" failed=${kind})
    endif()
  endif()
  _opbuilder_struct(${out} "${compiler}" kind fallback= nvcc_flags= "${verdict}")
  return(PROPAGATE ${out})
endfunction()

# Sets <out> to why <compiler> cannot build for this torch, or to "".
function(_opbuilder_judge_for_torch out compiler)
  set(${out} "" PARENT_SCOPE)
  # A toolchain file of the user's may give the compiler flags that we do not see.
  if(CMAKE_CROSSCOMPILING AND NOT _OPBUILDER_CROSS_TOOLCHAIN)
    return()
  endif()
  _opbuilder_unpack(its "${compiler}")
  _opbuilder_load_only(python glibc)
  _opbuilder_load_only(torch min_gcc min_clang libstdcxx glibcxx)
  set(oldest_GNU "${torch_min_gcc}")
  set(oldest_Clang "${torch_min_clang}")
  _opbuilder_target_machine(machine)
  if(its_id STREQUAL "Clang" AND CMAKE_CXX_COMPILER_TARGET)
    set(its_machine "")
  endif()
  set(verdict "")
  if(its_machine AND machine AND NOT its_machine STREQUAL machine)
    _opbuilder_struct(verdict verdict=other_machine)
  elseif(its_glibc_minor AND python_glibc AND 2.${its_glibc_minor} VERSION_GREATER python_glibc)
    _opbuilder_struct(verdict verdict=new_glibc system=${python_glibc})
  elseif(NOT torch_known)
    # Nothing else applies.
  elseif(its_version VERSION_LESS oldest_${its_id})
    _opbuilder_struct(verdict verdict=old_for_torch)
  elseif(its_libcxx AND NOT torch_libstdcxx STREQUAL "")
    _opbuilder_struct(verdict verdict=uses_libcxx)
  elseif(its_glibcxx GREATER torch_glibcxx)
    _opbuilder_linked_glibcxx(glibcxx "${its_path}" ${its_glibcxx})
    if(glibcxx GREATER torch_glibcxx)
      _opbuilder_struct(verdict verdict=new_libstdcxx glibcxx "library=${torch_libstdcxx}"
        present=${torch_glibcxx}
      )
    endif()
  endif()
  set(${out} "${verdict}" PARENT_SCOPE)
endfunction()

# The `versions` of a search for the `role` in <needs>. A `fallback` says how a compiler that is
# refused could still serve if nothing fits.
function(_opbuilder_posix_judge_versions out compiler needs)
  _opbuilder_judge_for_torch(${out} "${compiler}")
  _opbuilder_field(role "${needs}" role)
  if(${out} STREQUAL "" AND role STREQUAL "host")
    _opbuilder_unpack(its "${compiler}")
    _opbuilder_load_only(toolkit max_gcc max_clang)
    set(newest_GNU "${toolkit_max_gcc}")
    set(newest_Clang "${toolkit_max_clang}")
    string(REGEX MATCH "^[0-9]+" major "${its_version}")
    if(major GREATER "${newest_${its_id}}")
      _opbuilder_struct(${out} verdict=new_for_nvcc fallback=unsupported)
    endif()
  endif()
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_windows_judge_versions out compiler needs)
  _opbuilder_unpack(its "${compiler}")
  _opbuilder_field(role "${needs}" role)
  _opbuilder_load_only(torch)
  _opbuilder_target_machine(machine)
  _opbuilder_oldest_msvc_for_torch(for_torch)
  set(oldest "")
  set(newest "")
  if(role STREQUAL "host")
    _opbuilder_nvcc_msvc_limits(oldest newest)
  endif()
  set(${out} "")
  if(its_machine AND NOT its_machine STREQUAL machine)
    _opbuilder_struct(${out} verdict=other_machine)
  elseif(NOT its_id STREQUAL "MSVC")
    if(role STREQUAL "host")
      _opbuilder_struct(${out} verdict=nvcc_needs_msvc)
    endif()
  elseif(torch_known AND its_version VERSION_LESS for_torch)
    _opbuilder_struct(${out} verdict=old_for_torch)
  elseif(oldest AND its_version VERSION_LESS oldest)
    _opbuilder_struct(${out} verdict=old_for_nvcc)
  elseif(newest AND its_version VERSION_GREATER newest)
    _opbuilder_struct(${out} verdict=new_for_nvcc fallback=unsupported)
  endif()
  return(PROPAGATE ${out})
endfunction()
