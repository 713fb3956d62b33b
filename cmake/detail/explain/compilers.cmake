# Why no compiler fits, or what it costs to use one that nearly does.
_opbuilder_include(base/state base/struct base/text explain/candidates explain/compiler_commands
  explain/installers explain/settings explain/wording
)

function(_opbuilder_explain_no_compiler)
  _opbuilder_load_only(toolkit root)
  _opbuilder_compiler_rules(need fix ${it_role})
  set(install "${fix}")
  _opbuilder_candidate_table(table "${it_candidates}")
  if(it_pinned_by STREQUAL "")
    _opbuilder_suggest_chmod("${it_candidates}")
  endif()
  _opbuilder_first_with(glibc "${it_candidates}" verdict unreadable_glibc)
  _opbuilder_first_with(nvcc "${it_candidates}" verdict fails_with_nvcc)
  if(NOT glibc STREQUAL "")
    _opbuilder_compiler_rules(ignored fix host OLD_GLIBC)
    string(APPEND hint "\nThe cause is glibc. A conda compiler brings older headers of its own.")
  elseif(NOT nvcc STREQUAL "" AND toolkit_root MATCHES "[$`\"]")
    string(APPEND hint "\nnvcc hands its own path to a shell, which changes ${toolkit_root}.")
    set(fix "move or reinstall the toolkit to a path with no ${CMAKE_MATCH_0} in it")
  endif()

  if(it_pinned_by STREQUAL "")
    string(REPLACE cxx C++ what ${it_role})
    set(text "no ${what} compiler fits ${need}.")
    if(it_role STREQUAL "cxx")
      _opbuilder_suggest_newer_runtime("${it_candidates}")
    endif()
    _opbuilder_suggest_provision(compiler)
  else()
    _opbuilder_origin_words(origin ${it_pinned_by})
    set(text "the compiler in ${origin} does not fit ${need}.")
    _opbuilder_unpin_command(fix ${it_pinned_by})
    if(it_role STREQUAL "cxx" AND it_none_fits)
      string(APPEND hint "\nNo other that fits is installed.")
      set(fix "${install} && ${fix}")
      _opbuilder_suggest_newer_runtime("${it_candidates}")
    endif()
  endif()
  return(PROPAGATE text table hint fix)
endfunction()

function(_opbuilder_explain_fallback_compiler)
  set(compiler "${it_label} (${it_path})")
  if(it_fallback STREQUAL "unsupported")
    _opbuilder_compiler_rules(need fix host)
    set(
      text
      "no host compiler fits ${need}.\nUsing ${compiler} with ${it_nvcc_flags}, untested by NVIDIA."
    )
  else()
    _opbuilder_load_only(toolkit version)
    set(
      text
      "nvcc ${toolkit_version} with ${compiler} cannot compile torch's pybind11.
In .cu files, include <ATen/ATen.h> in place of <torch/extension.h>."
    )
    string(REGEX MATCH "^[0-9]+" major "${it_version}")
    math(EXPR older "${major} - 1")
    _opbuilder_conda_create(fix gcc${older} -c conda-forge gxx=${older})
  endif()
  return(PROPAGATE text fix)
endfunction()

function(_opbuilder_explain_two_host_compilers)
  set(
    text
    "two host compilers were chosen: ${it_pinned} in CMAKE_CUDA_HOST_COMPILER, and ${it_in_flags} in CMAKE_CUDA_FLAGS."
  )
  _opbuilder_unpin_command(fix option:CMAKE_CUDA_HOST_COMPILER)
  return(PROPAGATE text fix)
endfunction()

function(_opbuilder_explain_visual_studio)
  set(
    text
    "the generator ${CMAKE_GENERATOR} takes its own nvcc and host compiler, which may not fit torch."
  )
  _opbuilder_shell_join(fix cmake --fresh -G Ninja -S "${CMAKE_SOURCE_DIR}" -B
    "${CMAKE_BINARY_DIR}"
  )
  return(PROPAGATE text fix)
endfunction()
