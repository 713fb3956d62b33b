# Lists the C++ compilers that could be used, and reads the ones that nvcc has been told of.
include_guard(GLOBAL)

# The last -ccbin in nvcc flags, which is the one that nvcc obeys, and the flags without any.
function(_opbuilder_split_ccbin out_compiler out_rest flags)
  set(option "(^| )(-ccbin|--compiler-bindir)(=| +)(\"[^\"]*\"|'[^']*'|[^ ]+)")
  string(REGEX MATCHALL "${option}" matches "${flags}")
  set(compiler "")
  foreach(match IN LISTS matches)
    string(REGEX MATCH "${option}" ignored "${match}")
    string(REGEX REPLACE "^[\"']|[\"']$" "" compiler "${CMAKE_MATCH_4}")
  endforeach()
  string(REGEX REPLACE "${option}" "" rest "${flags}")
  set(${out_compiler} "${compiler}" PARENT_SCOPE)
  set(${out_rest} "${rest}" PARENT_SCOPE)
endfunction()

# Takes the ambient choice of host compiler away from this CMake process and its children.
# scripts/run_nvcc.sh does the same at build time.
function(_opbuilder_clear_ambient_ccbin)
  _opbuilder_env(ignored CUDAHOSTCXX)
  unset(ENV{CUDAHOSTCXX})
  foreach(name IN ITEMS NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS CUDAFLAGS)
    _opbuilder_env(ignored ${name})
    _opbuilder_split_ccbin(compiler rest "$ENV{${name}}")
    if(NOT compiler STREQUAL "")
      set(ENV{${name}} "${rest}")
    endif()
  endforeach()
endfunction()

# Appends <origin> <compiler> to the list <_list> for each compiler in the folders that follow.
function(_opbuilder_add_compilers_in _list _origin)
  _opbuilder_foreign_machine(foreign)
  _opbuilder_system_fact(names compilers)
  if(foreign AND "g++" IN_LIST names)
    set(
      names
      "${foreign}-conda-linux-gnu-c++"
      "${foreign}-*linux*-g++"
      "${foreign}-*linux*-g++-[0-9]*"
    )
  endif()
  foreach(folder IN LISTS ARGN)
    _opbuilder_glob(found "${folder}" ${names})
    foreach(path IN LISTS found)
      list(APPEND ${_list} "${_origin}" "${path}")
    endforeach()
  endforeach()
  return(PROPAGATE ${_list})
endfunction()

function(_opbuilder_posix_compiler_folders out)
  _opbuilder_system_glob(${out} /usr/bin /usr/local/bin /opt/rh/*/root/usr/bin)
  return(PROPAGATE ${out})
endfunction()

# Sets <out> to pairs <origin> <command>, in order of preference. <role> is "cxx" or "host".
function(_opbuilder_compiler_candidates out role)
  _opbuilder_load(python cxx)
  set(candidates "")
  if(role STREQUAL "host")
    _opbuilder_read_choice(user earlier CMAKE_CUDA_HOST_COMPILER)
  else()
    _opbuilder_read_choice(user earlier CMAKE_CXX_COMPILER)
  endif()
  if(EXISTS "${earlier}")
    list(APPEND candidates "an earlier run" "${earlier}")
  endif()

  set(variables CXX)
  if(role STREQUAL "host")
    list(
      PREPEND variables
      CUDAHOSTCXX
      NVCC_APPEND_FLAGS
      CUDAFLAGS
      NVCC_PREPEND_FLAGS
      NVCC_CCBIN
    )
  endif()
  foreach(name IN LISTS variables)
    if(name STREQUAL "CXX" AND role STREQUAL "host")
      _opbuilder_project_compiler(own)
      if(NOT own STREQUAL "")
        list(APPEND candidates "the C++ compiler" "${own}")
      endif()
    endif()
    _opbuilder_env(command ${name})
    if(name MATCHES "FLAGS$")
      _opbuilder_split_ccbin(command rest "${command}")
    endif()
    if(NOT command STREQUAL "")
      list(APPEND candidates ${name} "${command}")
    endif()
  endforeach()

  _opbuilder_path_folders(on_path)
  if(IS_DIRECTORY "${python_prefix}/conda-meta")
    # These are on every PATH, so for a conda user they are no sign of a preference.
    list(FILTER on_path EXCLUDE REGEX "^(/usr(/local)?)?/s?bin$")
  endif()
  _opbuilder_add_compilers_in(candidates PATH ${on_path})

  set(own "${python_prefixes}")
  _opbuilder_other_environments(peers listed)
  set(groups own peers listed)
  set(origins "the environment" "a peer environment" "conda's list")
  foreach(group origin IN ZIP_LISTS groups origins)
    _opbuilder_native_prefixes(folders ${${group}})
    list(TRANSFORM folders APPEND /bin)
    _opbuilder_add_compilers_in(candidates "${origin}" ${folders})
  endforeach()
  _opbuilder_target_system(system)
  cmake_language(CALL _opbuilder_${system}_compiler_folders folders)
  _opbuilder_add_compilers_in(candidates "the system" ${folders})
  _opbuilder_provisioned_environments(folders)
  list(TRANSFORM folders APPEND /bin)
  _opbuilder_add_compilers_in(candidates provision ${folders})
  _opbuilder_load(torch)
  if(NOT torch_known OR NOT torch_openmp MATCHES "/libgomp[^/]*$")
    set(${out} "${candidates}" PARENT_SCOPE)
    return()
  endif()

  # Clang cannot use this torch's OpenMP runtime, so one that nobody named comes last.
  set(first "")
  set(last "")
  while(NOT candidates STREQUAL "")
    list(POP_FRONT candidates origin command)
    _opbuilder_is_found_by_search(by_search "${origin}")
    if(by_search AND NOT origin STREQUAL "an earlier run" AND command MATCHES "/clang[^/]*$")
      list(APPEND last "${origin}" "${command}")
    else()
      list(APPEND first "${origin}" "${command}")
    endif()
  endwhile()
  set(${out} ${first} ${last} PARENT_SCOPE)
endfunction()

# The C++ compiler that the project has enabled or the user has named, or "".
function(_opbuilder_project_compiler out)
  _opbuilder_read_choice(words ours CMAKE_CXX_COMPILER)
  if(CMAKE_CXX_COMPILER_LOADED)
    set(words "${CMAKE_CXX_COMPILER}")
  endif()
  set(${out} "" PARENT_SCOPE)
  if(NOT words STREQUAL "")
    _opbuilder_shell_join(command ${words})
    _opbuilder_real_compiler(path "${command} ${CMAKE_CXX_COMPILER_ARG1}")
    if(path STREQUAL "")
      set(path "${command}")
    endif()
    set(${out} "${path}" PARENT_SCOPE)
  endif()
endfunction()
