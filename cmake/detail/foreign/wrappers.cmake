# The scripts through which a build that knows nothing of us reaches the chosen compilers.
# They name their view as <view>, since its path follows from their text.
_opbuilder_include(base/files base/inputs base/state base/text foreign/architectures probe/compiler
  probe/conda probe/sanitizers probe/torch targets/added_architectures targets/compiler_options
)

function(_opbuilder_fill_wrapper out name)
  _opbuilder_load(torch toolkit)
  set(view_word "<view>")
  _opbuilder_detail_file(template templates/${name}.sh.in)
  file(READ "${template}" text)
  # Or the shell's "$@" could pair with the next @.
  string(REPLACE "$@" "$<all>" text "${text}")
  string(CONFIGURE "${text}" text @ONLY)
  string(REPLACE "$<all>" "$@" text "${text}")
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# The words that run <compiler>, with the launcher and flags around it if <variable> names it.
function(_opbuilder_compiler_words out compiler variable)
  _opbuilder_env(command ${variable})
  _opbuilder_real_compiler(named "${command}")
  set(words "${compiler}")
  if(named STREQUAL compiler AND NOT EXISTS "${command}")
    separate_arguments(given UNIX_COMMAND "${command}")
    set(words "")
    foreach(word IN LISTS given)
      _opbuilder_real_compiler(named "${word}")
      if(named STREQUAL compiler)
        # By name it would be the wrapper again.
        set(word "${compiler}")
      endif()
      list(APPEND words "${word}")
    endforeach()
  endif()
  set(${out} "${words}" PARENT_SCOPE)
endfunction()

# The entries of CPATH that hold a toolkit, which would come before the view, and the others.
function(_opbuilder_split_cpath out_toolkits out_others)
  _opbuilder_load_only(toolkit)
  _opbuilder_env(value CPATH)
  string(REPLACE ":" ";" others "${value}")
  set(toolkits "")
  foreach(folder IN LISTS others)
    if(toolkit_known AND EXISTS "${folder}/cuda_runtime_api.h")
      list(APPEND toolkits "${folder}")
      list(REMOVE_ITEM others "${folder}")
    endif()
  endforeach()
  set(${out_toolkits} "${toolkits}" PARENT_SCOPE)
  set(${out_others} "${others}" PARENT_SCOPE)
endfunction()

# Sets <out> to the wrapper of <compiler>, for <role>. <variable> is CC or CXX. <specs> is the name
# of the view's file that takes a borrowed compiler's own folder out of the RPATH, or "".
function(
  _opbuilder_compiler_wrapper
  out
  compiler
  role
  variable
  specs
)
  _opbuilder_load(torch toolkit)
  _opbuilder_compiler_words(words "${compiler}" ${variable})
  _opbuilder_shell_join(command ${words})

  _opbuilder_environment_dirs(last include)
  _opbuilder_split_cpath(displaced ignored)
  list(APPEND last ${displaced})
  list(TRANSFORM last PREPEND -idirafter)
  _opbuilder_mangling_flag(mangling ${role})
  _opbuilder_sanitizer_flags(sanitizing ${role})
  _opbuilder_shell_join(compile_flags ${last} ${mangling} ${sanitizing})
  string(PREPEND compile_flags "-isystem <view>/include -idirafter <view>/python ")

  _opbuilder_environment_dirs(dirs lib)
  list(TRANSFORM dirs PREPEND -L)
  _opbuilder_shell_join(link_flags ${dirs} ${sanitizing})
  string(PREPEND link_flags "-L<view>/lib64 -L<view>/lib64/stubs ")
  _opbuilder_is_in_peer(borrowed "${compiler}")
  if(borrowed)
    # Its sysroot may be older than what torch needs, and its OpenMP runtime will not be there.
    string(PREPEND link_flags "-Wl,--allow-shlib-undefined -L<view>/openmp ")
  endif()
  if(NOT specs STREQUAL "")
    string(APPEND link_flags " -specs=<view>/${specs}")
  endif()

  # These need no RPATH, since torch has loaded them.
  string(REGEX MATCHALL "/lib[A-Za-z0-9_]+\\.so" loaded_names "${torch_cuda_libraries}")
  list(TRANSFORM loaded_names REPLACE "^/lib(.*)\\.so$" "\\1")
  list(JOIN loaded_names " " loaded_names)
  set(runtime "${torch_root}/lib/libc10.so")
  if(toolkit_known)
    set(runtime "${toolkit_cudart_library}")
  endif()
  cmake_path(GET runtime PARENT_PATH runtime)
  _opbuilder_shell_join(runtime_dir_word "${runtime}")
  _opbuilder_fill_wrapper(${out} compiler)
  return(PROPAGATE ${out})
endfunction()

# <host> is the view's wrapper of the host compiler.
function(_opbuilder_nvcc_wrapper out host)
  _opbuilder_load(host archs)
  _opbuilder_load_only(toolkit nvcc)
  _opbuilder_shell_join(command ${host_nvcc_flags} "${toolkit_nvcc}")
  string(APPEND command " -ccbin=<view>/${host}")
  _opbuilder_adding_arguments(arguments "${archs_pairs}" "${archs_origin}")
  _opbuilder_shell_join(architectures ${arguments})
  _opbuilder_fill_wrapper(${out} nvcc)
  return(PROPAGATE ${out})
endfunction()

# An nvcc that stops with <problem>, where the build would have gone on to one that does not fit.
function(_opbuilder_refusing_wrapper out problem)
  string(REPLACE "'" "'\\''" text "OpBuilder: ${problem}")
  set(${out} "#!/bin/sh\nprintf '%s\\n' '${text}' >&2\nexit 1\n" PARENT_SCOPE)
endfunction()

# What scripts/run_toolchain.cmake reads for CMake projects, which use the real compilers and not
# the wrappers.
function(_opbuilder_run_toolchain out)
  _opbuilder_load(python toolkit cxx host archs)
  set(text "# Generated by OpBuilder.\nif(NOT _OPBUILDER_JIT)\n")
  string(APPEND text "  string(REPLACE \"<view>/bin:\" \"\" _opbuilder_path \"\$ENV{PATH}\")\n")
  string(APPEND text "  set(ENV{PATH} \"\${_opbuilder_path}\")\n  unset(ENV{CUDA_PATH})\n")
  set(names CXX CUDAHOSTCXX CUDA_HOME CUDACXX)
  set(values "${cxx_path}" "${host_path}" "${toolkit_root}" "${toolkit_nvcc}")
  foreach(name value IN ZIP_LISTS names values)
    string(APPEND text "  set(ENV{${name}} [====[${value}]====])\n")
  endforeach()
  string(APPEND text "endif()\nset(_OPBUILDER_RUN_PYTHON [====[${python_executable}]====])\n")
  set(torch_list "")
  string(REPLACE option:CMAKE_CUDA_ARCHITECTURES option:--arch archs_origin "${archs_origin}")
  if(archs_known)
    _opbuilder_torch_arch_list(torch_list)
  endif()
  set(names ARCHITECTURES ARCHITECTURES_ORIGIN TORCH_ARCH_LIST)
  set(variables archs_list archs_origin torch_list)
  foreach(name variable IN ZIP_LISTS names variables)
    string(APPEND text "set(_OPBUILDER_RUN_${name} \"${${variable}}\" CACHE INTERNAL \"\")\n")
  endforeach()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()
