# The trial compiles of compiler/trial.cmake, in MSVC's words.
include_guard(GLOBAL)

# As _opbuilder_posix_trial_compiler().
function(_opbuilder_windows_trial_compiler out role compiler)
  _opbuilder_load_only(torch)
  set(${out} "" PARENT_SCOPE)
  # A cross build's headers and libraries come from flags that we do not see.
  if(CMAKE_CROSSCOMPILING OR cc_untried)
    return()
  endif()
  _opbuilder_activate_msvc("${compiler}")
  _opbuilder_work_dir(work)
  file(WRITE "${work}/program.cpp" "int main() { delete new int; }\n")
  set(command "${compiler}" /nologo /MD /EHsc)
  _opbuilder_cached_trial(error "${compiler}" "program|$ENV{LIB}" ${command} program.cpp)
  if(NOT error STREQUAL "")
    set(${out} "cannot link a program: ${error}" PARENT_SCOPE)
  elseif(role STREQUAL "cxx" AND torch_known)
    _opbuilder_trial_torch_flags(flags)
    list(TRANSFORM flags REPLACE "^-std=" "/std:")
    _opbuilder_torch_libraries(c10 c10)
    list(
      APPEND command
      ${flags}
      /utf-8
      /DNOMINMAX
      /LD
      trial.cpp
      ${c10}
    )
    _opbuilder_cached_trial(error "${compiler}" "cxx|$ENV{INCLUDE}" ${command})
    if(NOT error STREQUAL "")
      set(${out} "cannot build against torch: ${error}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Sets <out> to nvcc's flags for a trial with <compiler>, or to "" if either cannot run here.
function(_opbuilder_windows_nvcc_trial_flags out compiler)
  _opbuilder_load_only(toolkit nvcc)
  _opbuilder_inspect_compiler("${compiler}")
  _opbuilder_ask_once(nvcc "${toolkit_nvcc}" --version)
  set(${out} "" PARENT_SCOPE)
  if(NOT cc_untried AND nvcc_output MATCHES "release [0-9]")
    _opbuilder_activate_msvc("${compiler}")
    _opbuilder_nvcc_flags_for_msvc(flags)
    set(${out} ${flags} -DNOMINMAX -c PARENT_SCOPE)
  endif()
endfunction()
