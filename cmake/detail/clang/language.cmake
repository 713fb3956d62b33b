# Makes the chosen Clang the compiler of CMake's language CUDA, whichever maker's GPU it is for, so
# that a project's CUDA options and generator expressions hold for all of them.
#
# CMake's own detection would look for nvcc, so it gets a description of ours instead.
include_guard(GLOBAL)

# The rule that compiles a file.
function(_opbuilder_clang_rule out)
  _opbuilder_load(host)
  _opbuilder_clang_flags(flags "${host_path}")
  _opbuilder_shell_join(flags ${flags})
  string(REPLACE "$" "$$" flags "${flags}")
  set(
    ${out}
    "<CMAKE_CUDA_COMPILER> <DEFINES> <INCLUDES> <FLAGS> ${flags} -c <SOURCE> -o <OBJECT>"
    PARENT_SCOPE
  )
endfunction()

function(_opbuilder_clang_offer)
  _opbuilder_load(backend host toolkit)
  _opbuilder_offer(CMAKE_CUDA_COMPILER "${host_path}")
  # For nvcc to be detected, should it be chosen next.
  set(_OPBUILDER_CUDA_STAMP clang CACHE INTERNAL "")
  _opbuilder_clang_rule(rule)
  _opbuilder_compiler_description(file CUDA)
  _opbuilder_script(template clang_description.cmake.in)
  configure_file("${template}" "${file}" @ONLY NO_SOURCE_PERMISSIONS)
endfunction()

function(_opbuilder_clang_before_enabling)
  _opbuilder_clang_offer()
endfunction()

function(_opbuilder_clang_after_enabling)
endfunction()

function(_opbuilder_clang_launcher out launcher)
  _opbuilder_load(backend archs)
  _opbuilder_script(script run_clang.sh)
  if(NOT script IN_LIST launcher)
    # The project's ordinary CUDA targets get these.
    _opbuilder_do(architecture_flags flags ${archs_pairs})
    list(JOIN flags , flags)
    set(maker sdk)
    if("cuda" IN_LIST backend_ways)
      set(maker nvidia)
    endif()
    list(PREPEND launcher /bin/sh "${script}" ${maker} ",${flags}")
  endif()
  set(${out} "${launcher}" PARENT_SCOPE)
endfunction()

function(_opbuilder_clang_mend)
  _opbuilder_device_launcher(CMAKE_CUDA_COMPILER_LAUNCHER "${CMAKE_CUDA_COMPILER_LAUNCHER}")
  # The project may have had CMake detect it, with another toolkit.
  _opbuilder_clang_rule(CMAKE_CUDA_COMPILE_OBJECT)
  _opbuilder_load(toolkit)
  set(CMAKE_CUDA_RUNTIME_LIBRARY_LINK_OPTIONS_STATIC "${toolkit_cudart_library}")
  set(CMAKE_CUDA_RUNTIME_LIBRARY_LINK_OPTIONS_SHARED "${toolkit_cudart_library}")
  return(
    PROPAGATE
      CMAKE_CUDA_COMPILER_LAUNCHER
      CMAKE_CUDA_COMPILE_OBJECT
      CMAKE_CUDA_RUNTIME_LIBRARY_LINK_OPTIONS_STATIC
      CMAKE_CUDA_RUNTIME_LIBRARY_LINK_OPTIONS_SHARED
  )
endfunction()

function(_opbuilder_clang_define_compiler)
  _opbuilder_load(host)
  _opbuilder_rebuild_with(CUDA "${host_path}")
endfunction()
