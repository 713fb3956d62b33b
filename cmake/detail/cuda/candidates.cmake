# Lists the places where a toolkit could be.
include_guard(GLOBAL)

# The toolkit folders that the variable <name> was meant to give. People append to these as if
# they were PATH, or name nvcc or its folder, and other build tools then fail.
function(_opbuilder_roots_in_variable out name value)
  _opbuilder_forward_slashes(spelt "${value}")
  cmake_path(CONVERT "${spelt}" TO_CMAKE_PATH_LIST entries)
  list(REMOVE_ITEM entries "")
  set(roots "")
  set(meant "")
  foreach(root IN LISTS entries)
    if(root MATCHES "^(.+)/bin(/nvcc|/nvcc\\.exe)?/?$")
      set(root "${CMAKE_MATCH_1}")
    endif()
    list(APPEND roots "${root}")
    if(meant STREQUAL "" AND IS_DIRECTORY "${root}")
      set(meant "${root}")
    endif()
  endforeach()
  if(
    NOT meant STREQUAL ""
    AND spelt MATCHES "^:|..:|;|/bin(/nvcc[.ex]*)?/?$"
    AND NOT spelt STREQUAL meant
  )
    _opbuilder_export_command(fix ${name} "${meant}")
    set(text "${name}=${value} is not one toolkit's folder, which other build tools need it to be.")
    _opbuilder_record_finding(warning ${name} "${text}\nFix: ${fix}")
    _opbuilder_note(STATUS "${text}\nFix: ${fix}")
  endif()
  set(${out} "${roots}" PARENT_SCOPE)
endfunction()

# Sets <out> to triples <origin> <root> <nvcc or ->, in order of preference.
function(_opbuilder_toolkit_candidates out)
  set(candidates "")
  if(IS_DIRECTORY "$CACHE{_OPBUILDER_TOOLKIT}")
    list(APPEND candidates "an earlier run" "$CACHE{_OPBUILDER_TOOLKIT}" -)
  endif()

  _opbuilder_env(compiler CUDACXX)
  _opbuilder_names_clang(is_clang "${compiler}")
  if(EXISTS "${compiler}" AND NOT is_clang)
    _opbuilder_nvcc_root(root "${compiler}")
    list(APPEND candidates CUDACXX "${root}" -)
  endif()
  foreach(name IN ITEMS CUDAToolkit_ROOT CUDA_HOME CUDA_PATH)
    _opbuilder_env(value ${name})
    _opbuilder_roots_in_variable(roots ${name} "${value}")
    foreach(root IN LISTS roots)
      list(APPEND candidates ${name} "${root}" -)
    endforeach()
  endforeach()
  _opbuilder_path_folders(folders)
  foreach(folder IN LISTS folders)
    _opbuilder_program_in(nvcc "${folder}" nvcc)
    if(EXISTS "${nvcc}")
      _opbuilder_distrust(distrust "${nvcc}")
      if(distrust STREQUAL "")
        _opbuilder_nvcc_root(root "${nvcc}")
        list(APPEND candidates PATH "${root}" -)
      else()
        # Finding its root may mean running it.
        cmake_path(GET folder PARENT_PATH root)
        list(APPEND candidates PATH "${root}" "${nvcc}")
      endif()
    endif()
  endforeach()

  _opbuilder_own_toolkit_roots(own)
  _opbuilder_other_environments(peers listed)
  _opbuilder_system_toolkit_roots(system)
  _opbuilder_provisioned_environments(provisioned)
  set(
    groups
    own
    peers
    listed
    system
    provisioned
  )
  set(
    origins
    "the environment"
    "a peer environment"
    "conda's list"
    "the system"
    provision
  )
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
  _opbuilder_backend_takes(with_clang clang)
  if(NOT compiler STREQUAL "" AND NOT with_clang)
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

# Sets <out> to a problem if CUDAToolkit_ROOT is of another release than the <pinned> compiler.
function(_opbuilder_conflicting_pins out pinned)
  set(${out} "" PARENT_SCOPE)
  list(POP_FRONT pinned origin root)
  if(NOT origin STREQUAL "CMAKE_CUDA_COMPILER" OR "$CACHE{CUDAToolkit_ROOT}" STREQUAL "")
    return()
  endif()
  _opbuilder_inspect_folders(compiler "${root}")
  _opbuilder_inspect_folders(named "$CACHE{CUDAToolkit_ROOT}")
  if(NOT compiler_runtime STREQUAL named_runtime)
    _opbuilder_unpin_command(fix CMAKE_CUDA_COMPILER)
    set(
      ${out}
      "two toolkits were chosen: $CACHE{CUDAToolkit_ROOT} in CUDAToolkit_ROOT, and ${root} in CMAKE_CUDA_COMPILER.
Fix: ${fix}"
      PARENT_SCOPE
    )
  endif()
endfunction()
