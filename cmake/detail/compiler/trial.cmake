# Real compiles, which have the last word on a compiler.
include_guard(GLOBAL)

# Runs a compile of scripts/trial.cpp once for each <key>. Sets <out> to its error, or to "".
function(_opbuilder_cached_trial out compiler key)
  _opbuilder_load(torch)
  _opbuilder_script(source trial.cpp)
  file(MD5 "${source}" code)
  string(APPEND key "|${code}|${compiler}")
  if(torch_known)
    string(APPEND key "|${torch_stamp}")
  endif()

  _opbuilder_cache_read(result trial "${key}")
  _opbuilder_work_dir(work)
  if(result STREQUAL "" AND _OPBUILDER_DEFER_TRIALS AND NOT key MATCHES "\\|(tensor|clang)\\|")
    # The JIT loader's own compile comes next. If that fails, it configures again with trials.
    file(WRITE "${work}/trials-deferred" "")
  elseif(result STREQUAL "")
    file(COPY_FILE "${source}" "${work}/trial.cpp")
    _opbuilder_work(trial ${ARGN} -o trial.out)
    file(REMOVE "${work}/trial.out")
    set(result passed)
    if(NOT trial_status STREQUAL "0")
      _opbuilder_first_error(result "${trial_output}\n(${trial_status})")
      file(APPEND "${work}/trials.log" "${ARGN}\n${trial_output}\n")
    endif()
    # Only a diagnostic about the code will recur; a full disk or a missing package may not.
    if(result MATCHES "^passed$|[0-9][):]+ error" AND NOT result MATCHES "No such|No space")
      _opbuilder_compiler_inputs(inputs "${compiler}")
      _opbuilder_cache_write(trial "${key}" "${result}" ${inputs})
    endif()
  endif()
  if(result STREQUAL "passed")
    set(result "")
  endif()
  set(${out} "${result}" PARENT_SCOPE)
endfunction()

function(_opbuilder_trial_torch_flags out)
  _opbuilder_load(torch)
  set(flags "")
  if(torch_known)
    _opbuilder_find_torch_headers()
    _opbuilder_load(headers)
    list(GET headers_dirs 0 view)
    # A relative path stays whole on its way through nvcc, whatever the build folder is called.
    cmake_path(GET view FILENAME view)
    set(flags -DTRIAL_TORCH -I${view} -std=c++${torch_cxx_standard})
    list(APPEND flags -D_GLIBCXX_USE_CXX11_ABI=${torch_cxx11_abi})
  endif()
  set(${out} "${flags}" PARENT_SCOPE)
endfunction()

# Links a program, as CMake will when it enables a language. Unlike a library's link, that fails
# when the compiler, its linker and its sysroot are not one set.
function(_opbuilder_trial_program out compiler)
  _opbuilder_work_dir(work)
  file(WRITE "${work}/program.cpp" "int main() { delete new int; }\n")
  _opbuilder_cached_trial(${out} "${compiler}" program "${compiler}" program.cpp)
  return(PROPAGATE ${out})
endfunction()

# Compiles torch's basic headers with <compiler> and links its libc10.
function(_opbuilder_trial_cxx out compiler)
  _opbuilder_trial_torch_flags(flags)
  _opbuilder_torch_libraries(c10 c10)
  _opbuilder_rpath_free_specs(specs "${compiler}")
  _opbuilder_cached_trial(
    ${out}
    "${compiler}"
    cxx
    "${compiler}"
    ${flags}
    ${specs}
    -fPIC
    -shared
    trial.cpp
    ${c10}
  )
  return(PROPAGATE ${out})
endfunction()

# Sets <out> to why <compiler> fails by itself in <role>, or to "".
function(_opbuilder_posix_trial_compiler out role compiler)
  _opbuilder_load_only(torch)
  set(${out} "" PARENT_SCOPE)
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  _opbuilder_trial_program(error "${compiler}")
  if(NOT error STREQUAL "")
    set(${out} "cannot link a program: ${error}" PARENT_SCOPE)
  elseif(role STREQUAL "cxx" AND torch_known)
    _opbuilder_trial_cxx(error "${compiler}")
    if(NOT error STREQUAL "")
      set(${out} "cannot build against torch: ${error}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

function(_opbuilder_posix_nvcc_trial_flags out compiler)
  set(${out} -Xcompiler=-fPIC -shared PARENT_SCOPE)
endfunction()

# Compiles a kernel with the chosen nvcc and <compiler>. <depth> adds headers: BASIC, PYBIND11
# or TENSOR. The remaining arguments are flags for nvcc.
function(_opbuilder_trial_nvcc out compiler depth)
  _opbuilder_load(toolkit torch python)
  _opbuilder_target_system(system)
  cmake_language(CALL _opbuilder_${system}_nvcc_trial_flags output_flags "${compiler}")
  if(output_flags STREQUAL "")
    set(${out} "" PARENT_SCOPE)
    return()
  endif()
  _opbuilder_trial_torch_flags(flags)
  set(key "nvcc|${toolkit_stamp}|${ARGN}|$ENV{NVCC_PREPEND_FLAGS}|$ENV{NVCC_APPEND_FLAGS}")
  if(torch_known AND depth STREQUAL "PYBIND11")
    _opbuilder_load(headers)
    _opbuilder_python_include_dirs(dirs)
    if(NOT dirs STREQUAL "" AND NOT headers_pybind11 STREQUAL "")
      list(TRANSFORM dirs PREPEND -I)
      list(APPEND flags -DTRIAL_PYBIND11 ${dirs})
      _opbuilder_stamp(stamp "${headers_pybind11}/pybind11/cast.h")
      string(APPEND key "|${stamp}")
    endif()
  elseif(depth STREQUAL "TENSOR")
    list(APPEND flags -DTRIAL_TENSOR)
    string(APPEND key "|tensor")
  endif()
  cmake_path(GET toolkit_view FILENAME view)
  _opbuilder_cached_trial(
    ${out}
    "${compiler}"
    "${key}"
    "${toolkit_nvcc}"
    "-ccbin=${compiler}"
    ${ARGN}
    -I${view}
    ${flags}
    --expt-relaxed-constexpr
    -Wno-deprecated-gpu-targets
    ${output_flags}
    -x
    cu
    trial.cpp
  )
  return(PROPAGATE ${out})
endfunction()

# The verdict on the compiler in the caller's cc_* variables, whose trial with nvcc gave <error>.
function(_opbuilder_nvcc_trial_verdict out error)
  # glibc 2.41 declares C23's sinpi and its like in another way than CUDA's headers do, and older
  # nvcc lacks the _Float32 that glibc expects of GCC 13.
  if(error MATCHES "\"(cospi|sinpi|rsqrt)f?\"|\"_Float(32|64|128)x?\"")
    set(
      ${out}
      "its glibc 2.${cc_glibc_minor} has headers that nvcc cannot read: ${error}"
      PARENT_SCOPE
    )
  else()
    set(${out} "fails with nvcc: ${error}" PARENT_SCOPE)
  endif()
endfunction()

# Where the failed trials in <_rows> have a known cause, adds it to the text in the variable
# <_table>, and changes the command in the variable <_fix>.
function(_opbuilder_explain_trials _table _fix _rows)
  _opbuilder_load(toolkit)
  if(_rows MATCHES "has headers that nvcc cannot read")
    _opbuilder_compiler_rules(_need ${_fix} host OLD_GLIBC)
    string(
      APPEND ${_table}
      "\nThe cause is glibc. A conda compiler brings older headers of its own."
    )
  elseif(_rows MATCHES "fails with nvcc" AND toolkit_root MATCHES "[$`\"]")
    string(APPEND ${_table} "\nnvcc hands its own path to a shell, which changes ${toolkit_root}.")
    set(${_fix} "move or reinstall the toolkit to a path with no ${CMAKE_MATCH_0} in it")
  endif()
  return(PROPAGATE ${_table} ${_fix})
endfunction()
