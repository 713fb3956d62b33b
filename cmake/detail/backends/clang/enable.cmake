# Makes the chosen Clang the compiler of CMake's language CUDA, whichever maker's GPU it is for, so
# that a project's CUDA options and generator expressions hold for all of them.
#
# CMake's own detection would look for nvcc, so it gets a description of ours instead.
_opbuilder_include(base/backends base/files base/state base/text enable/languages)

# The rule that compiles a file.
function(_opbuilder_clang_rule out)
  _opbuilder_load_only(clang flags)
  _opbuilder_shell_join(flags ${clang_flags})
  string(REPLACE "$" "$$" flags "${flags}")
  set(
    ${out}
    "<CMAKE_CUDA_COMPILER> <DEFINES> <INCLUDES> <FLAGS> ${flags} -c <SOURCE> -o <OBJECT>"
    PARENT_SCOPE
  )
endfunction()

function(_opbuilder_clang_set_compiler)
  _opbuilder_load(backend clang toolkit)
  _opbuilder_set_default(CMAKE_CUDA_COMPILER "${clang_path}")
  # For nvcc to be detected, should it be chosen next.
  set(_OPBUILDER_CUDA_STAMP clang CACHE INTERNAL "")
  _opbuilder_clang_rule(rule)
  _opbuilder_compiler_description(file CUDA)
  _opbuilder_detail_file(template templates/clang_description.cmake.in)
  configure_file("${template}" "${file}" @ONLY NO_SOURCE_PERMISSIONS)
endfunction()

function(_opbuilder_clang_after_enabling)
endfunction()

function(_opbuilder_clang_launcher out launcher)
  _opbuilder_load(archs)
  _opbuilder_load_only(backend toolkit)
  _opbuilder_detail_file(script launchers/clang.sh)
  if(NOT script IN_LIST launcher)
    # The project's ordinary CUDA targets get these.
    _opbuilder_call_step(architecture_flags flags ${archs_pairs})
    list(JOIN flags , flags)
    set(maker sdk)
    if(backend_toolkit STREQUAL "cuda")
      set(maker nvidia)
    endif()
    list(PREPEND launcher /bin/sh "${script}" ${maker} ",${flags}")
  endif()
  set(${out} "${launcher}" PARENT_SCOPE)
endfunction()

function(_opbuilder_clang_adjust_language)
  _opbuilder_device_launcher(CMAKE_CUDA_COMPILER_LAUNCHER "${CMAKE_CUDA_COMPILER_LAUNCHER}")
  # The project may have had CMake detect it, with another toolkit.
  _opbuilder_clang_rule(CMAKE_CUDA_COMPILE_OBJECT)
  _opbuilder_load_only(toolkit cudart_library)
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
