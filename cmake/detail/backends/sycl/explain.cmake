# Why no icpx or architecture fits, and how to get one that does.
_opbuilder_include(backends/sycl/probe base/inputs base/state base/struct base/text
  explain/candidates explain/compiler_commands explain/installers explain/settings explain/torch
  explain/torch_commands explain/wording probe/linking probe/torch
)

_opbuilder_wording(not_icpx "is not Intel's DPC++ compiler")
_opbuilder_wording(other_libsycl "is for libsycl.so.@major@, and torch loads libsycl.so.@loaded@")
_opbuilder_wording(new_for_libsycl "too new for the libsycl of oneAPI @loaded@, which torch loads")
_opbuilder_wording(unlike_cxx "would not take the flags of the C++ compiler, @cxx@")
_opbuilder_wording(fails_with_icpx "fails with icpx: @error@")
_opbuilder_wording(other_icpx_release
  "icpx @version@ is of another release than the oneAPI @wanted@ that built torch"
)
_opbuilder_wording(sycl_on_windows "OpBuilder builds SYCL code on Linux only.")
_opbuilder_wording(sycl_on_windows.fix "leave out the SYCL code, or build it with torch's builder")

# Sets <out_name> and <out_packages> to the download of torch's own release of icpx, or the nearest
# before it with the same libsycl.
function(_opbuilder_sycl_download out_name out_packages)
  _opbuilder_torch_runtime(release)
  string(REGEX MATCH "^([0-9]+)\\.([0-9]+)" ignored "${release}")
  math(EXPR next "${CMAKE_MATCH_2} + 1")
  set(${out_name} icpx${release})
  set(${out_packages} "dpcpp_impl_linux-64>=${CMAKE_MATCH_1},<${CMAKE_MATCH_1}.${next}")
  return(PROPAGATE ${out_name} ${out_packages})
endfunction()

function(_opbuilder_explain_no_icpx)
  _opbuilder_load_only(backend variables roots)
  _opbuilder_load_only(torch version)
  _opbuilder_load_sycl_runtime()
  _opbuilder_candidate_table(table "${it_candidates}")
  set(need "torch ${torch_version}, which needs one of oneAPI ${runtime_release}")
  string(APPEND need " for its ${runtime_library}")
  set(text "no icpx fits ${need}.")
  _opbuilder_first_with(pinned "${it_candidates}" origin "option:.*")
  _opbuilder_first_with(lonely "${it_candidates}" verdict no_host_fits)
  if(NOT lonely STREQUAL "")
    _opbuilder_unpack(icpx "${lonely}")
    _opbuilder_candidate_table(hosts "${icpx_hosts}")
    _opbuilder_compiler_rules(rules fix cxx)
    set(hint "\nNo host compiler fits ${icpx_label} and ${rules}:${hosts}")
    _opbuilder_suggest_provision(compiler)
  elseif(NOT pinned STREQUAL "")
    set(text "the compiler in CMAKE_SYCL_COMPILER does not fit ${need}.")
    _opbuilder_shell_join(fix cmake -S "${CMAKE_SOURCE_DIR}" -B "${CMAKE_BINARY_DIR}" -U
      CMAKE_SYCL_COMPILER
    )
  else()
    list(JOIN backend_variables ", " variables)
    set(hint "\nIt was looked for through ${variables} and PATH, in conda's environments,")
    string(APPEND hint " and in ${backend_roots} and ~/intel/oneapi.")
    _opbuilder_icpx_command(fix)
    _opbuilder_suggest_chmod("${it_candidates}")
  endif()
  return(PROPAGATE text table hint fix)
endfunction()

# Sets <out> to the command that installs icpx, and adds the other way to the caller's `hint`.
function(_opbuilder_icpx_command out)
  _opbuilder_conda_tool(tool)
  _opbuilder_locate_program(tool "${tool}")
  _opbuilder_installer(installer)
  if(_opbuilder_subcommand STREQUAL "provision")
    _opbuilder_torch_runtime(release)
    set(
      ${out}
      "install Intel's oneAPI DPC++ compiler ${release}, and set ONEAPI_ROOT to its folder"
    )
  elseif(tool STREQUAL "" AND NOT installer MATCHES "^(conda|pixi)$")
    _opbuilder_provision_command(${out})
  else()
    _opbuilder_sycl_download(name packages)
    _opbuilder_conda_create(${out} ${name} -c conda-forge ${packages})
    _opbuilder_suggest_provision(compiler)
  endif()
  return(PROPAGATE ${out} hint)
endfunction()

function(_opbuilder_explain_sycl_needs_python)
  _opbuilder_name_torch(TRUE)
  set(text "${found} has no Python, which OpBuilder needs to build SYCL code.")
  _opbuilder_python_option(fix "<an interpreter that has a torch for XPU>")
  return(PROPAGATE text fix)
endfunction()

function(_opbuilder_explain_no_libsycl)
  _opbuilder_name_torch(TRUE)
  set(text "${found} loads no libsycl of a known oneAPI release, as torch 2.6 and later do.")
  _opbuilder_xpu_torch_command(fix)
  return(PROPAGATE text fix)
endfunction()

function(_opbuilder_explain_left_to_the_driver)
  _opbuilder_load_only(sycl ocloc)
  list(JOIN it_names " " names)
  set(text "${sycl_ocloc} cannot compile for ${names}")
  if(sycl_ocloc STREQUAL "")
    set(text "there is no ocloc to compile for ${names} ahead of time")
  endif()
  string(APPEND text ", so on those GPUs the driver compiles each kernel when it first runs")
  return(PROPAGATE text)
endfunction()

# The command that puts <value> where the user put the list of architectures.
function(_opbuilder_sycl_architectures_command out value)
  if(DEFINED CACHE{TORCH_XPU_ARCH_LIST} AND NOT _OPBUILDER_JIT)
    _opbuilder_shell_join(${out} cmake -S "${CMAKE_SOURCE_DIR}" -B "${CMAKE_BINARY_DIR}"
      "-DTORCH_XPU_ARCH_LIST=${value}"
    )
  else()
    _opbuilder_export_command(${out} TORCH_XPU_ARCH_LIST "${value}")
  endif()
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_explain_no_ocloc)
  list(JOIN it_names " " names)
  set(text "TORCH_XPU_ARCH_LIST names ${names}, and compiling for a named GPU needs ocloc,")
  string(APPEND text " which is not on PATH.")
  set(hint "\nIt comes with Intel's GPU driver, as the package intel-ocloc or intel-opencl-icd.")
  string(APPEND hint "\nWith an empty list, the driver compiles each kernel when it first runs.")
  _opbuilder_sycl_architectures_command(fix "")
  return(PROPAGATE text hint fix)
endfunction()

function(_opbuilder_explain_bad_sycl_architecture)
  _opbuilder_load_only(sycl ocloc)
  set(text "${sycl_ocloc} cannot compile for '${it_word}' in TORCH_XPU_ARCH_LIST: ${it_error}")
  _opbuilder_cached_answer(known "${sycl_ocloc}" "<device_type> can be: ([-a-z0-9_, ]*), "
    compile --help
  )
  if(NOT known STREQUAL "")
    set(hint "\nIt knows ${known}.")
  endif()
  string(APPEND hint "\nName your GPU, for which a newer ocloc may be needed. With an empty list,")
  string(APPEND hint " the driver compiles each kernel when it first runs.")
  _opbuilder_sycl_architectures_command(fix "")
  return(PROPAGATE text hint fix)
endfunction()
