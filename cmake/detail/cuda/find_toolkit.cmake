# Chooses the CUDA toolkit.
include_guard(GLOBAL)

# Sets <out> to triples <origin> <root> <nvcc or ->, in order of preference.
function(_opbuilder_toolkit_candidates out)
  set(candidates "")
  if(IS_DIRECTORY "$CACHE{_OPBUILDER_TOOLKIT}")
    list(APPEND candidates "an earlier run" "$CACHE{_OPBUILDER_TOOLKIT}" -)
  endif()

  _opbuilder_env(compiler CUDACXX)
  if(EXISTS "${compiler}")
    _opbuilder_nvcc_root(root "${compiler}")
    list(APPEND candidates CUDACXX "${root}" -)
  endif()
  foreach(name IN ITEMS CUDAToolkit_ROOT CUDA_HOME CUDA_PATH)
    _opbuilder_env(value ${name})
    # People append to these as if they were PATH.
    cmake_path(CONVERT "${value}" TO_CMAKE_PATH_LIST roots)
    list(REMOVE_ITEM roots "")
    foreach(root IN LISTS roots)
      list(APPEND candidates ${name} "${root}" -)
    endforeach()
  endforeach()
  _opbuilder_path_folders(folders)
  foreach(folder IN LISTS folders)
    if(EXISTS "${folder}/nvcc")
      _opbuilder_nvcc_root(root "${folder}/nvcc")
      list(APPEND candidates PATH "${root}" -)
    endif()
  endforeach()

  _opbuilder_own_toolkit_roots(own)
  _opbuilder_other_environments(peers listed)
  _opbuilder_system_toolkit_roots(system)
  set(groups own peers listed system)
  set(origins "the environment" "a peer environment" "conda's list" "the system")
  foreach(group origin IN ZIP_LISTS groups origins)
    foreach(root IN LISTS ${group})
      list(APPEND candidates "${origin}" "${root}" -)
    endforeach()
  endforeach()
  set(${out} "${candidates}" PARENT_SCOPE)
endfunction()

# Sets <out> to the one triple that was chosen for this build, or to "".
function(_opbuilder_pinned_toolkit out)
  _opbuilder_read_choice(compiler ours CMAKE_CUDA_COMPILER)
  set(${out} "" PARENT_SCOPE)
  if(NOT compiler STREQUAL "")
    list(GET compiler 0 compiler)
    _opbuilder_locate_program(nvcc "${compiler}")
    if(nvcc STREQUAL "")
      set(${out} CMAKE_CUDA_COMPILER "${compiler}" - PARENT_SCOPE)
    else()
      _opbuilder_nvcc_root(root "${nvcc}")
      set(${out} CMAKE_CUDA_COMPILER "${root}" "${nvcc}" PARENT_SCOPE)
    endif()
    return()
  endif()
  foreach(name IN ITEMS CondaCUDA_ROOT CUDAToolkit_ROOT)
    if(NOT "${${name}}" STREQUAL "")
      set(${out} ${name} "${${name}}" - PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Judges the inspected toolkit in the caller's kit_* variables against its arg_* and `wanted`.
# Sets <out_verdict> to why it cannot be used, or <out_rank> (lower is better).
function(_opbuilder_judge_toolkit out_verdict out_rank)
  string(REGEX MATCH "^[0-9]+" major "${kit_version}")
  set(lacking "")
  foreach(name IN LISTS arg_REQUIRE)
    if(name IN_LIST kit_missing)
      list(APPEND lacking ${name})
    endif()
  endforeach()
  list(JOIN lacking ", " lacking)

  set(rank 0)
  if(wanted AND NOT wanted MATCHES "^${major}\\.")
    set(rank 4)
  elseif(wanted AND NOT wanted STREQUAL kit_version)
    set(rank 2)
  endif()
  if(kit_nvcc STREQUAL "")
    math(EXPR rank "${rank} + 1")
  endif()
  _opbuilder_setting(skip_check OPBUILDER_SKIP_CUDA_CHECK OFF)

  set(verdict "")
  if(kit_version STREQUAL "" AND NOT kit_fault STREQUAL "")
    set(verdict "${kit_fault}")
  elseif(rank GREATER_EQUAL 4 AND NOT skip_check)
    set(verdict "torch was built with CUDA ${wanted}")
  elseif(NOT kit_fault STREQUAL "")
    set(verdict "${kit_fault}")
  elseif(NOT lacking STREQUAL "")
    set(verdict "lacks ${lacking}")
  elseif(arg_FILTER)
    cmake_language(CALL ${arg_FILTER} verdict "${kit_full_version}")
  endif()
  set(${out_verdict} "${verdict}" PARENT_SCOPE)
  set(${out_rank} ${rank} PARENT_SCOPE)
endfunction()

# Inspects one candidate, and sets the caller's kit_* variables and `verdict`, `rank` and `seen`.
# The verdict "skip" means that it is no toolkit, or was seen before.
macro(_opbuilder_try_toolkit)
  set(verdict "")
  set(kit_full_version "")
  set(kit_missing "")
  if(nvcc STREQUAL "-")
    set(nvcc "")
  endif()
  if(IS_DIRECTORY "${root}")
    if(nvcc STREQUAL "" AND EXISTS "${root}/bin/nvcc")
      _opbuilder_nvcc_root(root "${root}/bin/nvcc")
    endif()
    file(REAL_PATH "${root}" root)
    _opbuilder_is_ignored(ignored "${root}")
    if(root IN_LIST seen OR (ignored AND NOT pinned))
      set(verdict skip)
    else()
      list(APPEND seen "${root}")
      _opbuilder_inspect_toolkit("${root}" "${nvcc}")
      if(kit_version STREQUAL "" AND kit_fault STREQUAL "")
        set(verdict "holds no CUDA toolkit")
      else()
        _opbuilder_is_in_peer(in_peer "${root}")
        if(in_peer AND NOT pinned)
          _opbuilder_locate_components(FALSE)
        else()
          _opbuilder_locate_components(TRUE)
        endif()
        _opbuilder_judge_toolkit(verdict rank)
      endif()
    endif()
  else()
    set(verdict "does not exist")
  endif()
  if(verdict MATCHES "^holds no|^does not exist" AND NOT origin MATCHES "^(C|PATH)")
    set(verdict skip)
  endif()
endmacro()

# _opbuilder_find_toolkit(<out_problem> REQUIRE <component>... [FILTER <function>] [VERSION <v>])
#
# Fills the group `toolkit`. FILTER is called as (<out_verdict> <version>). VERSION is the release
# to offer for install when torch names none.
function(_opbuilder_find_toolkit out_problem)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FILTER;VERSION" "REQUIRE")
  set(${out_problem} "" PARENT_SCOPE)
  _opbuilder_load(toolkit torch)
  if(toolkit_known AND NOT arg_FILTER)
    set(lacking ${arg_REQUIRE})
    list(REMOVE_ITEM lacking ${toolkit_found})
    if(NOT lacking)
      return()
    endif()
  endif()
  set(wanted "")
  if(torch_known)
    _opbuilder_major_minor(wanted "${torch_cuda}")
  endif()

  _opbuilder_pinned_toolkit(candidates)
  _opbuilder_load(host)
  if(candidates STREQUAL "" AND toolkit_known AND host_known)
    # One build has one nvcc.
    set(candidates "${toolkit_origin}" "${toolkit_root}" "${toolkit_nvcc}")
  endif()
  set(pinned TRUE)
  if(candidates STREQUAL "")
    set(pinned FALSE)
    _opbuilder_toolkit_candidates(candidates)
  endif()

  _opbuilder_component_names(names)
  set(
    fields
    root
    nvcc
    version
    full_version
    include_dirs
    library_dirs
    found
    missing
  )
  foreach(name IN LISTS names)
    list(APPEND fields ${name}_headers ${name}_library)
  endforeach()
  set(seen "")
  set(count 0)
  set(best "")
  set(best_rank 99)
  set(to_install ${arg_REQUIRE})
  _opbuilder_own_toolkit_roots(own_roots)
  while(NOT candidates STREQUAL "" AND best_rank GREATER 0)
    list(POP_FRONT candidates origin root nvcc)
    _opbuilder_try_toolkit()
    if(verdict STREQUAL "skip")
      continue()
    endif()
    math(EXPR count "${count} + 1")
    foreach(field IN ITEMS origin root verdict kit_full_version)
      set(row${count}_${field} "${${field}}")
    endforeach()
    if(verdict STREQUAL "" AND rank LESS best_rank)
      set(best ${count})
      set(best_rank ${rank})
      foreach(field IN LISTS fields)
        set(toolkit_${field} "${kit_${field}}")
      endforeach()
    elseif(verdict MATCHES "^lacks " AND root IN_LIST own_roots AND rank LESS 2)
      list(REMOVE_ITEM to_install ${kit_found})
    endif()
  endwhile()

  set(rows "")
  foreach(at RANGE ${count})
    if(at EQUAL 0)
      continue()
    endif()
    set(verdict "${row${at}_verdict}")
    if(verdict STREQUAL "" AND NOT at EQUAL best)
      set(verdict "CUDA ${toolkit_version} in ${toolkit_root} fits torch at least as well")
    endif()
    set(label "")
    if(row${at}_kit_full_version)
      set(label "CUDA ${row${at}_kit_full_version}")
    endif()
    _opbuilder_add_candidate(rows "${row${at}_root}" "${label}" "${row${at}_origin}" "${verdict}")
    if(best AND NOT at EQUAL best AND row${at}_origin MATCHES "^(C|PATH)")
      string(STRIP "${row${at}_root} ${label}" what)
      _opbuilder_note(STATUS "passing over ${row${at}_origin} (${what}): ${verdict}")
    endif()
  endforeach()

  if(best STREQUAL "")
    _opbuilder_record_section(toolkit "{\"candidates\":[${rows}]}")
    set(pinned_by "")
    if(pinned)
      set(pinned_by "${origin}")
    endif()
    _opbuilder_no_toolkit_problem(${out_problem} "${wanted}" "${rows}" "${pinned_by}" ${to_install})
    return(PROPAGATE ${out_problem})
  endif()
  set(toolkit_origin "${row${best}_origin}")
  _opbuilder_save(toolkit origin ${fields})
  _opbuilder_accept_toolkit("${wanted}" "${rows}")
endfunction()

function(_opbuilder_no_toolkit_problem out wanted rows pinned_by)
  _opbuilder_load(torch)
  _opbuilder_candidate_table(table "${rows}")
  set(need "")
  if(wanted)
    string(REGEX MATCH "^[0-9]+" major "${wanted}")
    set(need " torch ${torch_version}, which needs CUDA ${major} (best: ${wanted})")
  endif()
  if(pinned_by MATCHES "^C")
    _opbuilder_unpin_command(fix ${pinned_by})
    set(problem "the toolkit chosen with ${pinned_by} cannot be used")
    if(need)
      string(APPEND problem " with${need}")
    endif()
  else()
    if(wanted STREQUAL "")
      set(wanted "${arg_VERSION}")
    endif()
    _opbuilder_cuda_install_command(fix "${wanted}" ${ARGN})
    set(problem "no CUDA toolkit fits${need}")
  endif()
  set(${out} "${problem}.${table}\nFix: ${fix}" PARENT_SCOPE)
endfunction()

# Reports and records the toolkit that won, and makes its view.
function(_opbuilder_accept_toolkit wanted rows)
  _opbuilder_load(toolkit)
  set(_OPBUILDER_TOOLKIT "${toolkit_root}" CACHE INTERNAL "")
  string(REGEX MATCH "^[0-9]+" major "${toolkit_version}")
  if(wanted AND NOT wanted MATCHES "^${major}\\.")
    _opbuilder_note(
      WARNING
      "using CUDA ${toolkit_version} with a torch built for ${wanted}, because of OPBUILDER_SKIP_CUDA_CHECK."
    )
  elseif(wanted AND NOT wanted STREQUAL toolkit_version)
    _opbuilder_note(
      STATUS
      "CUDA ${toolkit_version} is another minor version than torch's ${wanted}, which usually works"
    )
  endif()

  set(components "")
  set(toolkit_missing_common "")
  set(inputs "${toolkit_nvcc}" ${toolkit_include_dirs} ${toolkit_library_dirs})
  _opbuilder_component_names(names)
  foreach(name IN LISTS names)
    _opbuilder_load_component(${name})
    if(NOT name IN_LIST toolkit_found AND part_common)
      list(APPEND toolkit_missing_common ${name})
    elseif(name IN_LIST toolkit_found AND NOT name STREQUAL "nvcc")
      _opbuilder_json_object(
        json
        include_dir
        STRING
        "${toolkit_${name}_headers}"
        library
        STRING
        "${toolkit_${name}_library}"
      )
      _opbuilder_json_append(components "\"${name}\":${json}")
    endif()
  endforeach()
  _opbuilder_depend_on(${inputs})
  _opbuilder_stamp(toolkit_stamp "${toolkit_nvcc}" "${toolkit_cudart_headers}/cuda_runtime_api.h")
  _opbuilder_save(toolkit stamp missing_common)
  _opbuilder_make_toolkit_view()

  _opbuilder_json_object(
    json
    root
    STRING
    "${toolkit_root}"
    version
    STRING
    "${toolkit_full_version}"
    nvcc
    STRING
    "${toolkit_nvcc}"
    found_through
    STRING
    "${toolkit_origin}"
    components
    JSON
    "{${components}}"
    missing
    LIST
    "${toolkit_missing}"
    candidates
    JSON
    "[${rows}]"
  )
  _opbuilder_record_section(toolkit "${json}")
endfunction()

# Drops what was chosen for an nvcc other than <nvcc>.
function(_opbuilder_forget_other_nvcc nvcc)
  _opbuilder_load(toolkit)
  if(toolkit_known AND NOT toolkit_nvcc STREQUAL nvcc)
    _opbuilder_forget(toolkit host nvcc)
  endif()
endfunction()
