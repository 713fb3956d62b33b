# Chooses the Clang that compiles .cu files. It takes the role "host", since it needs no other.
include_guard(GLOBAL)

# Sets <out> to what <compiler> takes after -x, and <out_architecture> to the default for that.
function(_opbuilder_clang_language out out_architecture compiler)
  _opbuilder_load_only(backend languages)
  list(LENGTH backend_languages left)
  foreach(entry IN LISTS backend_languages)
    string(REGEX MATCH "^([^=]*)=?(.*)$" ignored "${entry}")
    set(${out} ${CMAKE_MATCH_1})
    set(${out_architecture} "${CMAKE_MATCH_2}")
    math(EXPR left "${left} - 1")
    set(refused "")
    if(left GREATER 0)
      _opbuilder_cached_answer(
        refused
        "${compiler}"
        "(not recognized)"
        -x
        ${${out}}
        "-###"
        -c
        empty
      )
    endif()
    if(refused STREQUAL "")
      break()
    endif()
  endforeach()
  return(PROPAGATE ${out} ${out_architecture})
endfunction()

# The flags with which <compiler> reads what follows as device code, for the chosen toolkit.
function(_opbuilder_clang_flags out compiler)
  _opbuilder_load(backend toolkit)
  _opbuilder_do(clang_root root)
  _opbuilder_glob(bitcode "${toolkit_root}" ${backend_bitcode})
  string(REGEX MATCH "^[^;]+" bitcode "${bitcode}")
  set(version "${toolkit_full_version}")
  file(REAL_PATH "${compiler}" tools)
  cmake_path(GET tools PARENT_PATH tools)
  foreach(name IN ITEMS root version bitcode tools)
    if(${name} STREQUAL "")
      list(FILTER backend_flags EXCLUDE REGEX "<${name}>")
    endif()
    string(REPLACE "<${name}>" "${${name}}" backend_flags "${backend_flags}")
  endforeach()
  _opbuilder_clang_language(language ignored "${compiler}")
  set(${out} ${backend_flags} -x ${language} PARENT_SCOPE)
endfunction()

# Compiles a kernel beside torch's headers. Sets <out> to the error, or to "".
function(_opbuilder_trial_clang out compiler)
  _opbuilder_load(backend toolkit torch)
  _opbuilder_clang_flags(flags "${compiler}")
  _opbuilder_trial_torch_flags(torch_flags)
  list(TRANSFORM toolkit_view PREPEND -I)
  set(definitions ${backend_definitions} ${backend_device_definitions})
  list(TRANSFORM definitions PREPEND -D)
  # Clang's own default may be older than the toolkit knows.
  _opbuilder_clang_language(ignored architecture "${compiler}")
  if("cuda" IN_LIST backend_ways)
    set(architecture 80/sm_80)
  endif()
  _opbuilder_do(architecture_flags target ${architecture})
  list(
    APPEND flags
    ${toolkit_view}
    ${torch_flags}
    ${definitions}
    ${target}
    -fPIC
    -c
    trial.cpp
  )
  _opbuilder_cached_trial(
    ${out}
    "${compiler}"
    "|clang|${toolkit_stamp}|${flags}"
    "${compiler}"
    ${flags}
  )
  return(PROPAGATE ${out})
endfunction()

# As _opbuilder_judge_compiler().
function(_opbuilder_clang_judge_host out_verdict out_fallback path)
  _opbuilder_load(backend)
  _opbuilder_judge_for_torch(verdict)
  if(verdict STREQUAL "" AND NOT cc_id STREQUAL "Clang")
    set(verdict "is not Clang")
  elseif(verdict STREQUAL "")
    set(verdict "${ARGN}")
  endif()
  if(verdict STREQUAL "")
    _opbuilder_trial_clang(error "${path}")
    if(NOT error STREQUAL "")
      set(verdict "fails with ${backend_label}: ${error}")
    endif()
  endif()
  set(${out_verdict} "${verdict}" PARENT_SCOPE)
  set(${out_fallback} "" PARENT_SCOPE)
endfunction()

# Sets <out> to pairs <origin> <command>, and <out_pinned_by> if one was chosen for this build.
function(_opbuilder_device_compiler_candidates out out_pinned_by)
  _opbuilder_load(backend)
  string(TOUPPER ${backend_runtime} language)
  set(${out_pinned_by} "" PARENT_SCOPE)
  foreach(name IN ITEMS CMAKE_CUDA_COMPILER CMAKE_${language}_COMPILER)
    _opbuilder_read_choice(pinned ours ${name})
    if(NOT pinned STREQUAL "")
      list(GET pinned 0 pinned)
      set(${out} ${name} "${pinned}" PARENT_SCOPE)
      set(${out_pinned_by} ${name} PARENT_SCOPE)
      return()
    endif()
  endforeach()

  set(candidates "")
  _opbuilder_read_choice(ignored earlier CMAKE_CUDA_COMPILER)
  _opbuilder_env(ambient ${language}CXX)
  set(commands earlier ambient)
  set(origins "an earlier run" ${language}CXX)
  foreach(command origin IN ZIP_LISTS commands origins)
    _opbuilder_names_clang(is_clang "${${command}}")
    # A maker's Clang belongs to its SDK, which may have changed since.
    if(is_clang AND NOT (command STREQUAL "earlier" AND "sdk" IN_LIST backend_ways))
      list(APPEND candidates "${origin}" "${${command}}")
    endif()
  endforeach()
  if(NOT backend_origin STREQUAL "CUDACXX")
    _opbuilder_do(clang_candidates more)
    list(APPEND candidates ${more})
  endif()
  set(${out} "${candidates}" PARENT_SCOPE)
endfunction()

function(_opbuilder_clang_choose out_problem)
  _opbuilder_load(host)
  set(${out_problem} "" PARENT_SCOPE)
  if(host_known)
    return()
  endif()
  _opbuilder_do(find_parts problem)
  if(NOT problem STREQUAL "")
    set(${out_problem} "${problem}" PARENT_SCOPE)
    return()
  endif()
  _opbuilder_device_compiler_candidates(candidates pinned_by)
  _opbuilder_pick_compiler(found rows host "${candidates}")
  if(found)
    return()
  endif()

  _opbuilder_load(backend toolkit)
  if(backend_origin STREQUAL "CUDACXX")
    _opbuilder_json_read(row "${rows}")
    _opbuilder_note(STATUS "passing over CUDACXX (${row_path}): ${row_rejected}")
    _opbuilder_use_backend(nvcc "")
    _opbuilder_do(choose ${out_problem})
    return(PROPAGATE ${out_problem})
  endif()
  _opbuilder_candidate_table(table "${rows}")
  _opbuilder_do(clang_command fix)
  set(need "${backend_label} in ${toolkit_root}")
  set(problem "no Clang compiles for ${need}")
  if(rows MATCHES "curand_[a-z0-9_]*\\.h. file not found")
    string(APPEND table "\nClang's own headers include cuRAND's.")
    _opbuilder_do(complete_command fix curand)
  elseif(pinned_by)
    _opbuilder_unpin_command(fix ${pinned_by})
  endif()
  if(pinned_by)
    set(problem "the compiler in ${pinned_by} does not compile for ${need}")
  endif()
  _opbuilder_offer_to_close(table fix "${rows}")
  set(${out_problem} "${problem}.${table}\nFix: ${fix}" PARENT_SCOPE)
endfunction()
