# Chooses an icpx whose code runs on the libsycl that torch loads, and a host compiler for it.
_opbuilder_include(backends/sycl/explain backends/sycl/probe base/files base/inputs base/state
  base/struct base/systems base/text base/trust choose/choices choose/compiler_candidates
  choose/compiler_judge choose/search choose/trial probe/compiler probe/conda probe/provisioned
)

function(_opbuilder_icpx_candidates out)
  set(candidates "")
  _opbuilder_read_choice(pinned ignored CMAKE_SYCL_COMPILER)
  if(NOT pinned STREQUAL "")
    _opbuilder_add_candidates(candidates option:CMAKE_SYCL_COMPILER "${pinned}")
    set(${out} "${candidates}" PARENT_SCOPE)
    return()
  endif()
  _opbuilder_load_only(backend variables compilers roots)
  _opbuilder_project_compiler(cxx)
  _opbuilder_env(ambient CXX)
  if(cxx MATCHES "/icpx$")
    _opbuilder_add_candidates(candidates cxx "${cxx}")
  elseif(ambient MATCHES "(^|[/ ])icpx($| )")
    _opbuilder_add_candidates(candidates env:CXX "${ambient}")
  endif()
  if(EXISTS "$CACHE{_OPBUILDER_ICPX}")
    _opbuilder_add_candidates(candidates earlier "$CACHE{_OPBUILDER_ICPX}")
  endif()
  foreach(name IN LISTS backend_variables)
    _opbuilder_env(root ${name})
    if(NOT root STREQUAL "")
      cmake_path(ABSOLUTE_PATH root BASE_DIRECTORY "$ENV{PWD}")
      _opbuilder_glob(found "${root}" ${backend_compilers})
      if(found STREQUAL "")
        set(found "${root}/bin/icpx")
      endif()
      _opbuilder_add_candidates(candidates env:${name} ${found})
    endif()
  endforeach()
  _opbuilder_path_folders(path)
  list(TRANSFORM path APPEND /icpx)
  _opbuilder_add_candidates(candidates path ${path})

  _opbuilder_load_sycl_runtime()
  _opbuilder_load_only(python prefixes)
  set(own ${python_prefixes} "${runtime_root}")
  _opbuilder_other_environments(peer listed)
  _opbuilder_system_glob(system ${backend_roots})
  # Where Intel's installer puts it for a user who is not root.
  _opbuilder_env(home HOME)
  list(APPEND system "${home}/intel/oneapi")
  _opbuilder_provisioned_environments(provisioned)
  foreach(
    origin
    IN
    ITEMS own peer listed system provisioned
  )
    foreach(root IN LISTS ${origin})
      _opbuilder_glob(found "${root}" ${backend_compilers})
      _opbuilder_add_candidates(candidates ${origin} ${found})
    endforeach()
  endforeach()
  set(${out} "${candidates}" PARENT_SCOPE)
endfunction()

# As _opbuilder_search() describes. A libsycl serves the code of older compilers of its major, and
# may lack the symbols that a newer one calls.
function(
  _opbuilder_judge_icpx
  out
  out_details
  candidate
  needs
  rank_to_beat
)
  _opbuilder_unpack(it "${candidate}")
  _opbuilder_is_named(named "${it_origin}")
  set(${out} "")
  if(NOT named)
    _opbuilder_distrust(${out} "${it_path}")
  endif()
  if(NOT ${out} STREQUAL "")
    return(PROPAGATE ${out})
  endif()
  _opbuilder_inspect_icpx(icpx "${it_path}")
  _opbuilder_unpack(its "&verdict=&version=${icpx}")
  _opbuilder_load_sycl_runtime()
  _opbuilder_major_minor(release "${its_version}")
  _opbuilder_setting(skip_check OPBUILDER_SKIP_CUDA_CHECK OFF)
  string(COMPARE NOTEQUAL "${release}" "${runtime_release}" rank)
  set(verdict "")
  set(${out_details} "")
  if(NOT its_verdict STREQUAL "")
    # It has its verdict.
  elseif(its_major STREQUAL "")
    _opbuilder_struct(verdict verdict=lacks "lacking=${its_root}/include/sycl")
  elseif(NOT its_major EQUAL runtime_major)
    _opbuilder_struct(verdict verdict=other_libsycl loaded=${runtime_major})
  elseif(
    release VERSION_GREATER runtime_release
    AND NOT runtime_date GREATER_EQUAL its_date
    AND NOT skip_check
  )
    _opbuilder_struct(verdict verdict=new_for_libsycl loaded=${runtime_release})
  elseif(rank LESS rank_to_beat)
    _opbuilder_assume(sycl "${candidate}${icpx}")
    _opbuilder_choose_sycl_host(host)
    _opbuilder_field(winner "${host}" winner)
    _opbuilder_field(hosts "${host}" candidates)
    _opbuilder_struct(${out_details} host)
    if(winner STREQUAL "")
      _opbuilder_struct(verdict verdict=no_host_fits hosts)
    endif()
  endif()
  _opbuilder_struct(${out} "${icpx}" "release=icpx ${release}" rank "${verdict}")
  return(PROPAGATE ${out} ${out_details})
endfunction()

function(_opbuilder_judge_sycl_host_versions out compiler)
  _opbuilder_judge_for_torch(${out} "${compiler}")
  _opbuilder_field(id "${compiler}" id)
  _opbuilder_project_compiler(cxx)
  if(${out} STREQUAL "" AND EXISTS "${cxx}")
    # It gets the flags of the project's C++ compiler.
    _opbuilder_inspect_compiler(facts "${cxx}")
    _opbuilder_unpack(cxx "${facts}")
    if(cxx_id AND NOT cxx_id STREQUAL id)
      _opbuilder_struct(${out} verdict=unlike_cxx "cxx=${cxx_label}")
    endif()
  endif()
  return(PROPAGATE ${out})
endfunction()

# Compiles a kernel beside torch's headers, as a build would.
function(_opbuilder_trial_sycl_host out compiler needs)
  _opbuilder_trial_compiler(${out} "${compiler}" "${needs}")
  if(${out} STREQUAL "")
    _opbuilder_field(host "${compiler}" path)
    _opbuilder_sycl_launcher(launcher "${host}" "${host}")
    _opbuilder_trial_torch_flags(torch_flags)
    _opbuilder_sycl_source_flags(flags "${host}")
    _opbuilder_cached_trial(error TRUE "${host}" "sycl|${flags}" ${launcher} "${host}"
      ${torch_flags} -DTRIAL_SYCL -fPIC ${flags} -c trial.cpp
    )
    if(NOT error STREQUAL "")
      _opbuilder_struct(${out} verdict=fails_with_icpx error)
    endif()
  endif()
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_choose_sycl_host out)
  set(candidates "")
  _opbuilder_project_compiler(own)
  if(NOT own STREQUAL "")
    _opbuilder_struct(candidates origin=cxx "path=${own}" pinned=TRUE)
  endif()
  _opbuilder_compiler_candidates(others cxx)
  list(APPEND candidates ${others})
  _opbuilder_struct(needs role=cxx versions=_opbuilder_judge_sycl_host_versions
    trial=_opbuilder_trial_sycl_host
  )
  _opbuilder_search(result _opbuilder_locate_compiler _opbuilder_judge_compiler "${needs}"
    "${candidates}"
  )
  set(${out} "&subject=host${result}" PARENT_SCOPE)
endfunction()

# Sets <out> to the choice that fails if no compiler would help, else to "".
function(_opbuilder_check_sycl_runtime out)
  _opbuilder_load_only(python executable)
  _opbuilder_target_system(system)
  _opbuilder_load_sycl_runtime()
  set(${out} "" PARENT_SCOPE)
  if(system STREQUAL "windows")
    _opbuilder_struct(problem code=sycl_on_windows)
  elseif(python_executable STREQUAL "")
    _opbuilder_struct(problem code=sycl_needs_python)
  elseif(runtime_library STREQUAL "" OR runtime_release STREQUAL "")
    _opbuilder_struct(problem code=no_libsycl)
  else()
    return()
  endif()
  _opbuilder_struct(${out} subject=device problem)
  return(PROPAGATE ${out})
endfunction()

# Sets <out> to the choices `sycl` and `host`.
function(_opbuilder_sycl_choose out)
  _opbuilder_load_only(sycl)
  _opbuilder_check_sycl_runtime(${out})
  if(sycl_known OR NOT ${out} STREQUAL "")
    return(PROPAGATE ${out})
  endif()
  _opbuilder_icpx_candidates(candidates)
  _opbuilder_search(result _opbuilder_locate_compiler _opbuilder_judge_icpx "" "${candidates}")
  _opbuilder_unpack(best "${result}")
  if(best_winner STREQUAL "")
    _opbuilder_struct(problem code=no_icpx "candidates=${best_candidates}")
    _opbuilder_struct(${out} subject=sycl "${result}" problem)
    return(PROPAGATE ${out})
  endif()

  _opbuilder_load_sycl_runtime()
  _opbuilder_field(host "${best_host}" path)
  _opbuilder_depend_on("${best_path}" "${host}" "${runtime_library}")
  _opbuilder_find_ocloc(ocloc "${best_root}")
  set(notes "")
  if(best_rank GREATER 0)
    _opbuilder_add_note(code=other_icpx_release version=${best_version} wanted=${runtime_release})
  endif()
  _opbuilder_struct(sycl subject=sycl "${result}" host= ocloc "runtime=${runtime_library}" notes)
  set(${out} "${sycl}" "${best_host}" PARENT_SCOPE)
endfunction()

# Host code needs icpx only for its headers, and only if the runtime came without them.
function(_opbuilder_sycl_find_runtime out)
  _opbuilder_check_sycl_runtime(${out})
  _opbuilder_load_sycl_runtime()
  if(${out} STREQUAL "" AND runtime_include STREQUAL "")
    _opbuilder_sycl_choose(${out})
  endif()
  return(PROPAGATE ${out})
endfunction()
