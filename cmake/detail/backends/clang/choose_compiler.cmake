# Chooses the Clang that compiles .cu files, for any maker's toolkit.
_opbuilder_include(backends/clang/explain base/backends base/files base/inputs base/state
  base/struct choose/compiler_candidates choose/compiler_judge choose/search choose/trial
  probe/compiler probe/linking
)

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
      _opbuilder_cached_answer(refused "${compiler}" "(not recognized)" -x ${${out}} "-###" -c
        empty
      )
    endif()
    if(refused STREQUAL "")
      break()
    endif()
  endforeach()
  return(PROPAGATE ${out} ${out_architecture})
endfunction()

# The flags with which <compiler> reads what follows as device code, for the toolkit in <root>.
function(_opbuilder_clang_flags out compiler root)
  _opbuilder_load(backend toolkit)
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

function(_opbuilder_judge_clang_versions out compiler)
  _opbuilder_judge_for_torch(${out} "${compiler}")
  _opbuilder_field(id "${compiler}" id)
  if(${out} STREQUAL "" AND NOT id STREQUAL "Clang")
    _opbuilder_struct(${out} verdict=not_clang)
  endif()
  return(PROPAGATE ${out})
endfunction()

# Compiles a kernel beside torch's headers.
function(_opbuilder_trial_clang out compiler needs)
  _opbuilder_unpack(need "${needs}")
  _opbuilder_field(path "${compiler}" path)
  _opbuilder_load_only(backend definitions device_definitions label)
  _opbuilder_load_only(toolkit includes stamp)
  _opbuilder_clang_flags(flags "${path}" "${need_root}")
  _opbuilder_trial_torch_flags(torch_flags)
  list(TRANSFORM toolkit_includes PREPEND -I)
  set(definitions ${backend_definitions} ${backend_device_definitions})
  list(TRANSFORM definitions PREPEND -D)
  # Clang's own default may be older than the toolkit knows.
  _opbuilder_clang_language(ignored architecture "${path}")
  _opbuilder_call_step(architecture_flags target ${architecture} ${need_architecture})
  list(
    APPEND flags
    ${toolkit_includes}
    ${torch_flags}
    ${definitions}
    ${target}
    -fPIC
    -c
    trial.cpp
  )
  _opbuilder_cached_trial(error FALSE "${path}" "clang|${toolkit_stamp}|${flags}" "${path}"
    ${flags}
  )
  set(${out} "")
  if(NOT error STREQUAL "")
    string(REGEX MATCH "curand_[a-z0-9_]*\\.h. file not found" lacks_curand "${error}")
    _opbuilder_struct(${out} verdict=fails_with_clang "backend=${backend_label}" error lacks_curand)
  endif()
  return(PROPAGATE ${out})
endfunction()

# Sets <out> to the choice. <needs> has the toolkit's `root`, and an `architecture` for the trial.
# The function <lister> lists the candidates that follow those which the user named.
function(_opbuilder_choose_clang out needs lister)
  _opbuilder_load_only(backend runtime origin toolkit)
  string(TOUPPER ${backend_runtime} language)
  set(candidates "")
  set(pinned_by "")
  foreach(name IN ITEMS CMAKE_CUDA_COMPILER CMAKE_${language}_COMPILER)
    _opbuilder_read_choice(pinned ours ${name})
    if(pinned_by STREQUAL "" AND NOT pinned STREQUAL "")
      list(GET pinned 0 pinned)
      set(pinned_by option:${name})
      _opbuilder_add_candidates(candidates ${pinned_by} "${pinned}")
    endif()
  endforeach()
  if(pinned_by STREQUAL "")
    _opbuilder_read_choice(ignored earlier CMAKE_CUDA_COMPILER)
    # A maker's Clang belongs to its SDK, which may have changed since.
    if(backend_toolkit STREQUAL "cuda")
      _opbuilder_add_candidates(candidates earlier ${earlier})
    endif()
    _opbuilder_env(ambient ${language}CXX)
    _opbuilder_add_candidates(candidates env:${language}CXX ${ambient})
    _opbuilder_keep_clangs(candidates "${candidates}")
    if(NOT backend_origin STREQUAL "env:CUDACXX")
      cmake_language(CALL ${lister} more)
      list(APPEND candidates ${more})
    endif()
  endif()

  _opbuilder_struct(needs "${needs}" versions=_opbuilder_judge_clang_versions
    trial=_opbuilder_trial_clang
  )
  _opbuilder_search(result _opbuilder_locate_compiler _opbuilder_judge_compiler "${needs}"
    "${candidates}"
  )
  _opbuilder_unpack(best "${result}")
  _opbuilder_field(root "${needs}" root)
  set(problem "")
  set(flags "")
  if(best_winner STREQUAL "")
    _opbuilder_struct(problem code=no_clang "candidates=${best_candidates}" pinned_by)
  else()
    _opbuilder_depend_on("${best_path}")
    _opbuilder_clang_flags(flags "${best_path}" "${root}")
  endif()
  _opbuilder_struct(${out} subject=clang "${result}" root flags problem)
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_keep_clangs out candidates)
  set(kept "")
  foreach(candidate IN LISTS candidates)
    _opbuilder_field(command "${candidate}" path)
    _opbuilder_names_clang(is_clang "${command}")
    if(is_clang)
      list(APPEND kept "${candidate}")
    endif()
  endforeach()
  set(${out} "${kept}" PARENT_SCOPE)
endfunction()
