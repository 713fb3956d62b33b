# Judges one candidate compiler, for the loop in pick.cmake, whose variables it shares.
include_guard(GLOBAL)

# Judges the inspected compiler <path>. Sets <out_verdict>, and <out_fallback> to how it could
# still serve if nothing fits: "no-pybind11", "unsupported" or "". If the versions fit and a
# verdict follows <path>, that stands in for the trial compile.
function(_opbuilder_judge_compiler out_verdict out_fallback role path)
  _opbuilder_target_system(system)
  set(fallback "")
  cmake_language(CALL _opbuilder_${system}_judge_versions verdict ${role})
  if(verdict STREQUAL "too new for nvcc")
    set(fallback unsupported)
  elseif(verdict STREQUAL "")
    set(verdict "${ARGN}")
  endif()
  if(verdict STREQUAL "")
    cmake_language(CALL _opbuilder_${system}_trial_compiler verdict ${role} "${path}")
  endif()
  if(verdict STREQUAL "" AND role STREQUAL "host")
    _opbuilder_trial_nvcc(error "${path}" PYBIND11)
    if(NOT error STREQUAL "")
      _opbuilder_nvcc_trial_verdict(verdict "${error}")
      if(error MATCHES "pybind11/")
        set(fallback no-pybind11)
      endif()
    endif()
  endif()
  set(${out_verdict} "${verdict}" PARENT_SCOPE)
  set(${out_fallback} "${fallback}" PARENT_SCOPE)
endfunction()

# Judges the candidate in the caller's `origin` and `command`, and sets its `path`, `verdict`,
# `fallback`, `kind` and cc_* variables. The verdict "skip" means that it is ignored, or was seen.
macro(_opbuilder_try_compiler)
  _opbuilder_real_compiler(path "${command}")
  foreach(
    name
    IN
    ITEMS cc_id cc_version cc_label fallback kind verdict
  )
    set(${name} "")
  endforeach()
  if(path STREQUAL "")
    set(path "${command}")
    _opbuilder_why_absent(verdict "${command}")
  else()
    file(REAL_PATH "${path}" real)
    # Conda's c++ and g++ are one program under two names.
    string(REGEX REPLACE "c\\+\\+$" "g++" real "${real}")
    _opbuilder_is_ignored(ignored "${path}")
    _opbuilder_is_found_by_search(by_search "${origin}")
    if(real IN_LIST seen OR (ignored AND NOT origin MATCHES "^CMAKE_"))
      set(verdict skip)
    elseif(by_search)
      _opbuilder_distrust(verdict "${path}")
    endif()
    # A variable further on may still name it.
    if(NOT (verdict MATCHES "^not run" AND origin STREQUAL "an earlier run"))
      list(APPEND seen "${real}")
    endif()
  endif()

  if(verdict STREQUAL "")
    _opbuilder_inspect_compiler("${path}")
    # Many environments hold the same compiler, and a trial takes seconds.
    set(kind "${cc_label}|${cc_glibc_minor}|${cc_glibcxx}")
    set(untried "")
    if(winner)
      set(untried "fits too, but comes later")
    elseif("${kind}|again" IN_LIST failed_kinds)
      set(untried "not tried, since two others of this version failed")
    endif()
    _opbuilder_judge_compiler(verdict fallback ${role} "${path}" ${untried})
    if(verdict MATCHES "^(fails with|cannot |its glibc.*nvcc)")
      if(kind IN_LIST failed_kinds)
        list(APPEND failed_kinds "${kind}|again")
      endif()
      list(APPEND failed_kinds "${kind}")
    endif()
  endif()
endmacro()
