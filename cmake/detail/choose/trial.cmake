# Real compiles, which have the last word on a compiler.
_opbuilder_include(base/cache base/files base/inputs base/run base/state base/struct base/systems
  base/text probe/ccbin probe/compiler probe/headers probe/linking probe/msvc_environment
  probe/torch
)

# Runs a compile of templates/trial.cpp once for each <key>. Sets <out> to its error, or to "".
# With <may_defer> the caller's own build may stand in, and if that fails it comes back for this.
function(_opbuilder_cached_trial out may_defer compiler key)
  _opbuilder_load_only(torch stamp)
  _opbuilder_detail_file(source templates/trial.cpp)
  file(MD5 "${source}" code)
  string(APPEND key "|${code}|${compiler}|${torch_stamp}")

  _opbuilder_cache_read(result trial "${key}")
  _opbuilder_work_dir(work)
  if(result STREQUAL "" AND _OPBUILDER_DEFER_TRIALS AND may_defer)
    file(WRITE "${work}/trials-deferred" "")
  elseif(result STREQUAL "")
    _opbuilder_announce("testing the compilers")
    file(COPY_FILE "${source}" "${work}/trial.cpp")
    _opbuilder_work(trial ${ARGN} -o trial.out)
    file(REMOVE "${work}/trial.out")
    set(error "")
    if(NOT trial_status STREQUAL "0")
      _opbuilder_first_error(error "${trial_output}\n(${trial_status})")
      file(APPEND "${work}/trials.log" "${ARGN}\n${trial_output}\n")
    endif()
    _opbuilder_struct(result error)
    # Only a diagnostic about the code will recur; a full disk or a missing package may not.
    if(error MATCHES "^$|[0-9][):]+ error" AND NOT error MATCHES "No such|No space")
      _opbuilder_compiler_inputs(inputs "${compiler}")
      _opbuilder_cache_write(trial "${key}" "${result}" ${inputs})
    endif()
  endif()
  _opbuilder_field(${out} "${result}" error)
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_trial_torch_flags out)
  _opbuilder_load_only(torch cxx_standard cxx11_abi)
  set(flags "")
  if(torch_known)
    _opbuilder_find_torch_headers()
    _opbuilder_load(headers)
    # A relative path stays whole on its way through nvcc, whatever the build folder is called.
    cmake_path(GET headers_folder FILENAME folder)
    set(flags -DTRIAL_TORCH -I${folder} -std=c++${torch_cxx_standard})
    list(APPEND flags -D_GLIBCXX_USE_CXX11_ABI=${torch_cxx11_abi})
  endif()
  set(${out} "${flags}" PARENT_SCOPE)
endfunction()

# The `trial` of a search for the `role` in <needs>. It links a program, as CMake will when it
# enables a language: unlike a library's link, that fails when the compiler, its linker and its
# sysroot are not one set. Then it builds against torch, or with nvcc.
function(_opbuilder_trial_compiler out compiler needs)
  _opbuilder_unpack(its "${compiler}")
  _opbuilder_field(role "${needs}" role)
  _opbuilder_load_only(torch)
  set(${out} "")
  # A cross build's headers and libraries come from flags that we do not see.
  if(NOT CMAKE_CROSSCOMPILING AND NOT its_untried)
    _opbuilder_target_system(system)
    cmake_language(CALL _opbuilder_${system}_trial_commands program library "${its_path}")
    _opbuilder_work_dir(work)
    _opbuilder_write_if_changed("${work}/program.cpp" "int main() { delete new int; }\n")
    _opbuilder_cached_trial(error TRUE "${its_path}" "program|$ENV{LIB}" ${program} program.cpp)
    if(NOT error STREQUAL "")
      _opbuilder_struct(${out} verdict=cannot_link error)
    elseif(role STREQUAL "cxx" AND torch_known)
      _opbuilder_trial_torch_flags(flags)
      if(system STREQUAL "windows")
        list(TRANSFORM flags REPLACE "^-std=" "/std:")
      endif()
      _opbuilder_rpath_free_specs(specs "${its_path}")
      _opbuilder_torch_libraries(c10 c10)
      set(
        command
        ${program}
        ${flags}
        ${specs}
        ${library}
        trial.cpp
        ${c10}
      )
      _opbuilder_cached_trial(error TRUE "${its_path}" "cxx|$ENV{INCLUDE}" ${command})
      if(NOT error STREQUAL "")
        _opbuilder_struct(${out} verdict=fails_with_torch error)
      endif()
    endif()
  endif()
  if(${out} STREQUAL "" AND role STREQUAL "host")
    _opbuilder_trial_nvcc(error "${its_path}" PYBIND11)
    # glibc 2.41 declares C23's sinpi and its like in another way than CUDA's headers do, and older
    # nvcc lacks the _Float32 that glibc expects of GCC 13.
    if(error MATCHES "\"(cospi|sinpi|rsqrt)f?\"|\"_Float(32|64|128)x?\"")
      _opbuilder_struct(${out} verdict=unreadable_glibc error)
    elseif(error MATCHES "pybind11/")
      _opbuilder_struct(${out} verdict=fails_with_nvcc error fallback=no_pybind11)
    elseif(NOT error STREQUAL "")
      _opbuilder_struct(${out} verdict=fails_with_nvcc error)
    endif()
  endif()
  return(PROPAGATE ${out})
endfunction()

# Sets <out> to the words that run <compiler>, and <out_library> to the flags for a shared library.
function(_opbuilder_posix_trial_commands out out_library compiler)
  set(${out} "${compiler}" PARENT_SCOPE)
  set(${out_library} -fPIC -shared PARENT_SCOPE)
endfunction()

function(_opbuilder_windows_trial_commands out out_library compiler)
  _opbuilder_msvc_variables(variables "${compiler}")
  _opbuilder_env_command(env "${variables}")
  set(
    ${out}
    ${env}
    "${compiler}"
    /nologo
    /MD
    /EHsc
    PARENT_SCOPE
  )
  set(${out_library} /utf-8 /DNOMINMAX /LD PARENT_SCOPE)
endfunction()

# Sets <out> to the words that run the chosen nvcc with <compiler> as its host compiler.
function(_opbuilder_nvcc_command out compiler)
  _opbuilder_load_only(toolkit nvcc)
  _opbuilder_variables_without_ccbin(variables)
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    _opbuilder_msvc_variables(more "${compiler}")
    string(APPEND variables "${more}")
  endif()
  _opbuilder_env_command(env "${variables}")
  set(${out} ${env} "${toolkit_nvcc}" "-ccbin=${compiler}" PARENT_SCOPE)
endfunction()

# Compiles a kernel with the chosen nvcc and <compiler>. <depth> adds headers: BASIC, PYBIND11
# or TENSOR. The remaining arguments are flags for nvcc.
function(_opbuilder_trial_nvcc out compiler depth)
  set(${out} "" PARENT_SCOPE)
  _opbuilder_load_only(toolkit nvcc stamp includes)
  _opbuilder_load_only(torch)
  set(output_flags -Xcompiler=-fPIC -shared)
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    _opbuilder_inspect_compiler(facts "${compiler}")
    _opbuilder_field(untried "${facts}" untried)
    _opbuilder_ask_once(nvcc "${toolkit_nvcc}" --version)
    if(untried OR NOT nvcc_output MATCHES "release [0-9]")
      # One of the two cannot run here.
      return()
    endif()
    _opbuilder_nvcc_flags_for_msvc(output_flags)
    list(APPEND output_flags -DNOMINMAX -c)
  endif()

  _opbuilder_trial_torch_flags(flags)
  _opbuilder_split_ccbin(ignored ambient "$ENV{NVCC_PREPEND_FLAGS} | $ENV{NVCC_APPEND_FLAGS}")
  set(key "nvcc|${toolkit_stamp}|${ARGN}|${ambient}")
  set(may_defer TRUE)
  if(torch_known AND depth STREQUAL "PYBIND11")
    _opbuilder_load_only(headers pybind11)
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
    set(may_defer FALSE)
  endif()
  cmake_path(GET toolkit_includes FILENAME includes)
  _opbuilder_nvcc_command(nvcc "${compiler}")
  _opbuilder_cached_trial(${out} ${may_defer} "${compiler}" "${key}" ${nvcc} ${ARGN} -I${includes}
    ${flags} --expt-relaxed-constexpr -Wno-deprecated-gpu-targets ${output_flags} -x cu trial.cpp
  )
  return(PROPAGATE ${out})
endfunction()

# Sets <out> to a problem if nvcc fails with <compiler> only because of the flags in its variables.
function(_opbuilder_blame_nvcc_variables out compiler)
  set(${out} "" PARENT_SCOPE)
  set(names "")
  foreach(name IN ITEMS NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS)
    _opbuilder_env(flags ${name})
    if(NOT flags STREQUAL "")
      list(APPEND names ${name})
    endif()
  endforeach()
  if(names STREQUAL "")
    return()
  endif()

  _opbuilder_work_dir(work)
  file(WRITE "${work}/flags.cu" "__global__ void kernel() {}\n")
  _opbuilder_nvcc_command(nvcc "${compiler}")
  _opbuilder_work(with ${nvcc} -c flags.cu)
  _opbuilder_load_only(toolkit nvcc)
  list(TRANSFORM names PREPEND --unset= OUTPUT_VARIABLE unset)
  _opbuilder_work(without "${CMAKE_COMMAND}" -E env ${unset} "${toolkit_nvcc}" "-ccbin=${compiler}"
    -c flags.cu
  )
  if(NOT with_status STREQUAL "0" AND without_status STREQUAL "0")
    _opbuilder_first_error(error "${with_output}")
    list(JOIN names " " names)
    _opbuilder_struct(${out} code=bad_nvcc_variables names error)
    return(PROPAGATE ${out})
  endif()
endfunction()
