# Doctor's checks of what a build would meet later than its choices.
_opbuilder_include(base/backends base/cache base/files base/inputs base/json base/run base/state
  base/struct base/systems base/text choose/backend choose/trial enable/commit explain/explain
  explain/report probe/headers targets/compiler_options
)

# <subject> is what the error blocks: cuda, extensions or jit.
function(_opbuilder_block subject text fix)
  set_property(GLOBAL APPEND PROPERTY _opbuilder_blocked ${subject})
  _opbuilder_note(SILENT "${text}" FIX "${fix}" SUBJECT ${subject} SEVERITY error)
endfunction()

function(_opbuilder_block_if subject problem)
  if(NOT problem STREQUAL "")
    _opbuilder_keep_brief(why "${problem}")
    _opbuilder_block(${subject} "${why_text}" "${why_fix}")
  endif()
endfunction()

# Explains <problem>. Doctor's screen has the candidates already, and so shows it with no table.
function(_opbuilder_keep_brief prefix problem)
  _opbuilder_explain(${prefix} "${problem}")
  _opbuilder_json_string(text "${${prefix}_text}")
  _opbuilder_json_string(brief "${${prefix}_brief}")
  _opbuilder_keep_once(briefs "${text}" "${text}:${brief}")
  return(PROPAGATE ${prefix}_text ${prefix}_fix)
endfunction()

# Needs torch to be found. Sets <out_problem> to what stops every build.
function(_opbuilder_examine_build out_problem)
  _opbuilder_load_only(backend steps label language)
  set(need OFF)
  if(backend_steps)
    set(need OPTIONAL)
  endif()
  _opbuilder_decide(build ALL CXX DEVICE ${need} LANGUAGE ${backend_language})
  if(backend_steps)
    _opbuilder_examine_device("${build_device_problem}")
  elseif(backend_label)
    _opbuilder_backend_problem(problem CUDA)
    _opbuilder_explain(why "${problem}")
    set_property(GLOBAL APPEND PROPERTY _opbuilder_blocked cuda)
    _opbuilder_note(SILENT "${why_text}" FIX "${why_fix}" SUBJECT backend)
  endif()
  _opbuilder_load_only(torch installer)
  if(NOT torch_installer STREQUAL "libtorch")
    _opbuilder_examine_headers()
    _opbuilder_examine_loading()
  endif()
  set(${out_problem} "${build_problem}" PARENT_SCOPE)
endfunction()

function(_opbuilder_examine_device problem)
  _opbuilder_load(archs host)
  _opbuilder_load_only(toolkit missing_common version)
  if(toolkit_known AND toolkit_missing_common)
    _opbuilder_call_step(install_command fix ${toolkit_missing_common})
    list(JOIN toolkit_missing_common ", " names)
    _opbuilder_note(SILENT
      "CUDA ${toolkit_version} here lacks ${names}. Code that includes one will not compile."
      FIX "${fix}" SUBJECT components
    )
  endif()
  _opbuilder_has_device_compiler(has_compiler)
  if(archs_known)
    if(toolkit_known)
      _opbuilder_call_step(check_gpu_fit ${archs_pairs})
    endif()
    _opbuilder_block_if(cuda "${archs_unusable}")
  endif()
  _opbuilder_block_if(cuda "${problem}")

  # The choice of a host compiler leaves these flags out, and a build adds them.
  _opbuilder_env(flags CUDAFLAGS)
  if(has_compiler AND host_known AND NOT flags STREQUAL "")
    separate_arguments(flags NATIVE_COMMAND "${flags}")
    _opbuilder_trial_nvcc(error "${host_path}" BASIC ${host_nvcc_flags} ${flags})
    if(NOT error STREQUAL "")
      _opbuilder_block(cuda "nvcc fails with CUDAFLAGS: ${error}" "unset CUDAFLAGS")
    endif()
  endif()
endfunction()

# What a build would meet only with its first extension.
function(_opbuilder_examine_headers)
  _opbuilder_find_torch_headers()
  _opbuilder_load(headers cxx)
  _opbuilder_python_include_dirs(dirs)
  if(dirs STREQUAL "")
    _opbuilder_block_if(extensions "&code=no_python_h")
  endif()
  if(headers_pybind11 STREQUAL "")
    _opbuilder_block_if(extensions "&code=no_pybind11")
  elseif(NOT headers_other_pybind11 STREQUAL "")
    _opbuilder_report_notes("&code=other_pybind11&level=SILENT&subject=pybind11")
  endif()
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    # Adam and the all-reduce need ISAS.
    set_property(GLOBAL APPEND PROPERTY _opbuilder_blocked kernels)
  endif()
  if(cxx_known)
    _opbuilder_openmp_flag(ignored "${cxx_id}")
  endif()
endfunction()

# Builds a library with the user's flags, and loads it from the cache, as the JIT loader would.
function(_opbuilder_examine_loading)
  _opbuilder_load_only(python executable)
  _opbuilder_load_only(cxx path)
  _opbuilder_target_system(system)
  if(NOT cxx_known OR CMAKE_CROSSCOMPILING OR system STREQUAL "windows")
    return()
  endif()
  set(unset "")
  foreach(name IN ITEMS CXXFLAGS LDFLAGS)
    _opbuilder_env(value ${name})
    separate_arguments(${name} UNIX_COMMAND "${value}")
    if(NOT value STREQUAL "")
      string(APPEND unset " ${name}")
    endif()
  endforeach()
  list(TRANSFORM unset PREPEND unset)

  _opbuilder_work_dir(work)
  file(
    WRITE "${work}/sample.cpp"
    "int first(int* values);\nint first(int* values) { return *values; }\n"
  )
  _opbuilder_work(made "${cxx_path}" ${CXXFLAGS} -fPIC -shared sample.cpp ${LDFLAGS} -o sample.so)
  if(NOT made_status STREQUAL "0")
    _opbuilder_first_error(error "${made_output}\n(${made_status})")
    if(unset STREQUAL "")
      set(unset "correct what that message names")
    endif()
    _opbuilder_block(extensions "${cxx_path} cannot build a library: ${error}" "${unset}")
    return()
  endif()

  _opbuilder_cache_root(cache)
  _opbuilder_runtime_command(script attempt)
  _opbuilder_work(tried "${python_executable}" -B ${script} --copy "--cache=${cache}" sample.so)
  if(NOT tried_output MATCHES "\n({[^\n]*})\n*$")
    _opbuilder_one_line(error "${tried_output} (${tried_status})")
    _opbuilder_block(jit "a new library could not be loaded: ${error}" "")
    return()
  endif()
  _opbuilder_json_struct(outcome "${CMAKE_MATCH_1}")
  _opbuilder_unpack(outcome "${outcome}")
  if(outcome_code STREQUAL "noexec")
    _opbuilder_block(jit "what is built just in time will not load: ${outcome_cause}"
      "${outcome_fix}"
    )
  elseif(NOT outcome_symptom STREQUAL "")
    if(NOT unset STREQUAL "")
      set(outcome_fix "${unset}")
    endif()
    _opbuilder_block(extensions
      "a library that is built here does not load: ${outcome_cause}\n${outcome_symptom}"
      "${outcome_fix}"
    )
  endif()
endfunction()
