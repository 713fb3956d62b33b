# Lists the C++ compilers that could be used. A candidate's `path` may be a whole command.
_opbuilder_include(base/files base/inputs base/machine base/state base/struct base/systems
  choose/search probe/ccbin probe/compiler probe/conda probe/msvc probe/provisioned
)

# Appends a candidate to the list <_list> for each compiler in the folders that follow.
function(_opbuilder_add_compilers_in _list _origin)
  _opbuilder_foreign_machine(foreign)
  _opbuilder_system_fact(names compilers)
  if(foreign AND "g++" IN_LIST names)
    set(names ${foreign}-conda-linux-gnu-c++ ${foreign}-*linux*-g++ ${foreign}-*linux*-g++-[0-9]*)
  endif()
  foreach(folder IN LISTS ARGN)
    _opbuilder_glob(_found "${folder}" ${names})
    _opbuilder_add_candidates(${_list} ${_origin} ${_found})
  endforeach()
  return(PROPAGATE ${_list})
endfunction()

# In order of preference. <role> is cxx, or host for nvcc's host compiler.
function(_opbuilder_compiler_candidates out role)
  set(candidates "")
  set(choice CMAKE_CXX_COMPILER)
  if(role STREQUAL "host")
    set(choice CMAKE_CUDA_HOST_COMPILER)
  endif()
  _opbuilder_read_choice(user earlier ${choice})
  if(EXISTS "${earlier}")
    _opbuilder_add_candidates(candidates earlier "${earlier}")
  endif()
  if(role STREQUAL "host")
    foreach(
      name
      IN
      ITEMS CUDAHOSTCXX NVCC_APPEND_FLAGS CUDAFLAGS NVCC_PREPEND_FLAGS NVCC_CCBIN
    )
      _opbuilder_env(command ${name})
      if(name MATCHES "FLAGS$")
        _opbuilder_split_ccbin(command rest "${command}")
      endif()
      _opbuilder_add_candidates(candidates env:${name} ${command})
    endforeach()
    _opbuilder_project_compiler(command)
    _opbuilder_add_candidates(candidates cxx ${command})
  endif()
  _opbuilder_env(command CXX)
  _opbuilder_add_candidates(candidates env:CXX ${command})

  _opbuilder_load_only(python prefix prefixes)
  _opbuilder_path_folders(path)
  if(IS_DIRECTORY "${python_prefix}/conda-meta")
    # These are on every PATH, so for a conda user they are no sign of a preference.
    list(FILTER path EXCLUDE REGEX "^(/usr(/local)?)?/s?bin$")
  endif()
  set(own "${python_prefixes}")
  _opbuilder_other_environments(peer listed)
  _opbuilder_provisioned_environments(provisioned)
  foreach(prefixes IN ITEMS own peer listed provisioned)
    _opbuilder_native_prefixes(${prefixes} ${${prefixes}})
    list(TRANSFORM ${prefixes} APPEND /bin)
  endforeach()
  _opbuilder_target_system(system)
  cmake_language(CALL _opbuilder_${system}_compiler_folders system)
  # These are large, and often on PATH too.
  list(REMOVE_ITEM system ${path})
  set(found "")
  foreach(
    origin
    IN
    ITEMS path own peer listed system provisioned
  )
    _opbuilder_add_compilers_in(found ${origin} ${${origin}})
  endforeach()

  _opbuilder_load_only(torch openmp)
  set(last "")
  if(torch_openmp MATCHES "/libgomp[^/]*$")
    # Clang cannot use this torch's OpenMP runtime, so one that nobody named comes last.
    set(last "${found}")
    list(FILTER last INCLUDE REGEX "/clang[^/]*$")
    list(REMOVE_ITEM found ${last})
  endif()
  set(${out} ${candidates} ${found} ${last} PARENT_SCOPE)
endfunction()

# As _opbuilder_search() describes.
function(_opbuilder_locate_compiler out candidate)
  _opbuilder_field(command "${candidate}" path)
  _opbuilder_real_compiler(path "${command}")
  set(${out} "")
  if(NOT path STREQUAL "")
    file(REAL_PATH "${path}" identity)
    # Conda's c++ and g++ are one program under two names.
    string(REGEX REPLACE "c\\+\\+$" "g++" identity "${identity}")
    _opbuilder_struct(${out} path identity)
  endif()
  return(PROPAGATE ${out})
endfunction()
