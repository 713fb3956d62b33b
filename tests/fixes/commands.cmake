# Has the product spell every install command that it has for the environment of Python3_EXECUTABLE,
# and writes them to OUTPUT/commands, one a line. SYSTEM may be Windows.
cmake_minimum_required(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/detail/include.cmake")
_opbuilder_include(backends/clang/explain backends/sdk/explain backends/sycl/explain base/backends
  base/files base/state base/struct base/tables enable/commit entry/command entry/downloads explain/compiler_commands
  explain/explain explain/headers explain/installers explain/toolkit_commands explain/torch_commands
  probe/components probe/provisioned
)
_opbuilder_start_command(test)

function(keep text)
  file(APPEND "${OUTPUT}/commands" "${text}\n")
endfunction()

# Calls a function whose first argument names its result.
function(ask name)
  cmake_language(CALL _opbuilder_${name} text ${ARGN})
  keep("${text}")
endfunction()

function(explain code)
  _opbuilder_explain(why "&code=${code}")
  keep("${why_fix}")
endfunction()

# Changes a fact that the probe or the search found.
function(suppose name key value)
  _opbuilder_recall(struct ${name})
  _opbuilder_append_field(struct ${key} "${value}")
  _opbuilder_store(${name} "${struct}")
endfunction()

# `provision` has no command, but its packages must be solvable all the same.
function(keep_download)
  ask(shell_join micromamba create -n provision -c conda-forge ${packages})
endfunction()

function(cuda_commands)
  _opbuilder_load(torch)
  _opbuilder_component_names(names)
  _opbuilder_compiling_components(compiling)
  set(common "")
  foreach(name IN LISTS names)
    ask(cuda_install_command ${torch_cuda} ${name})
    _opbuilder_load_entry(part component ${name})
    if(part_common)
      list(APPEND common ${name})
    endif()
  endforeach()
  ask(cuda_install_command ${torch_cuda} ${compiling})
  ask(cuda_install_command ${torch_cuda} ${common})

  _opbuilder_can_provision(can toolkit)
  if(can AND NOT SYSTEM)
    set(CMAKE_IGNORE_PATH /usr /bin /opt)
    _opbuilder_next_cuda_download(ignored)
    keep_download()
    _opbuilder_toolkit_download(headers ${common})
    keep_download()
  endif()
endfunction()

function(compiler_commands)
  # The limits of nvcc 11.8 and later, and the libstdc++ of GCC 8 to 14.
  foreach(max_gcc RANGE 11 15)
    suppose(toolkit max_gcc ${max_gcc})
    foreach(
      glibcxx
      IN
      ITEMS 25 28 29 30 32 33
    )
      suppose(torch glibcxx ${glibcxx})
      foreach(role IN ITEMS cxx host "host;OLD_GLIBC")
        _opbuilder_compiler_rules(need fix ${role})
        keep("${fix}")
      endforeach()
      ask(cuda_clang_command)
      _opbuilder_compiler_download(host)
      keep_download()

      _opbuilder_load(python)
      file(REAL_PATH "${python_prefix}" prefix)
      suppose(torch libstdcxx "${prefix}/lib/libstdc++.so.6")
      _opbuilder_suggest_newer_runtime("&verdict=new_libstdcxx&glibcxx=${glibcxx}")
      keep("${fix}")
    endforeach()
  endforeach()
endfunction()

function(torch_commands)
  _opbuilder_recall(torch torch)
  ask(cuda_torch_command)
  ask(newer_torch_command "${torch}")
  ask(reinstall_torch)
  _opbuilder_backend_entry(rocm rocm)
  _opbuilder_assume(backend "${rocm}")
  ask(unpack_command)
  if(NOT SYSTEM)
    ask(xpu_torch_command)
  endif()
endfunction()

function(other_commands)
  _opbuilder_load(python)
  explain(no_torch)
  explain(no_python_h)
  foreach(
    abi
    IN
    ITEMS "" 4 5 11 12
  )
    suppose(torch pybind11_abi "${abi}")
    ask(pybind11_fix)
  endforeach()
  _opbuilder_backend_entry(xpu xpu)
  foreach(release IN ITEMS 20250101 20250201 20250302)
    block()
      suppose(torch xpu ${release})
      _opbuilder_assume(backend "${xpu}")
      ask(icpx_command)
      _opbuilder_sycl_download(name packages)
      keep_download()
    endblock()
  endforeach()
  # The calls whose arguments are all written out, wherever they are.
  _opbuilder_own_path(detail cmake/detail)
  _opbuilder_glob(files "${detail}" */*.cmake */*/*.cmake)
  foreach(file IN LISTS files)
    file(READ "${file}" text)
    string(
      REGEX MATCHALL "_opbuilder_(pip|conda|native)_install\\(fix [-a-z0-9 ]+\\)"
      calls
      "${text}"
    )
    foreach(call IN LISTS calls)
      # Only a conda environment is ever told to use conda.
      if(IS_DIRECTORY "${python_prefix}/conda-meta" OR NOT call MATCHES "_conda_")
        cmake_language(EVAL CODE "${call}")
        keep("${fix}")
      endif()
    endforeach()
  endforeach()
endfunction()

_opbuilder_decide(torch)
_opbuilder_refuse_if("${torch_problem}")
set(CMAKE_SYSTEM_NAME "${SYSTEM}")
cmake_language(CALL ${KIND}_commands)
