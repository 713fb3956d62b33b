# What an extension lacks: an interpreter, Python.h, torch's own pybind11, or the tool for stubs.
_opbuilder_include(base/machine base/state explain/installers explain/settings explain/wording)

function(_opbuilder_explain_needs_python)
  _opbuilder_load_only(torch root origin)
  _opbuilder_origin_words(origin "${torch_origin}")
  _opbuilder_foreign_machine(foreign)
  _opbuilder_python_option(other "<an interpreter that has torch>")
  if(foreign)
    set(other "build it on an ${foreign} machine")
  endif()
  set(
    text
    "${it_what} needs Python, but this build uses the libtorch in ${torch_root} (from ${origin})."
  )
  set(fix "use add_torch_library(<name> SHARED ...) for operators, or ${other}")
  return(PROPAGATE text fix)
endfunction()

function(_opbuilder_explain_no_python_h)
  _opbuilder_load_only(python state version executable include_dir)
  if(python_state STREQUAL "libtorch")
    set(it_what "an extension")
    _opbuilder_explain_needs_python()
  else()
    set(
      text
      "an extension needs Python.h, and ${python_executable} has none in ${python_include_dir}."
    )
    set(name python${python_version})
    _opbuilder_native_install(fix python=${python_version} ${name}-dev ${name}-devel)
  endif()
  return(PROPAGATE text fix)
endfunction()

# The command that installs the pybind11 release with torch's internals version.
function(_opbuilder_pybind11_fix out)
  _opbuilder_load_only(torch pybind11_abi installer)
  set(release "")
  if(torch_pybind11_abi MATCHES "^[45]$")
    set(release 2.13)
  elseif(torch_pybind11_abi STREQUAL "11")
    set(release 3.0)
  elseif(torch_pybind11_abi STREQUAL "12")
    set(release 3.1)
  endif()
  if(torch_installer STREQUAL "conda" AND release)
    _opbuilder_conda_install(fix pybind11=${release})
  elseif(torch_installer STREQUAL "conda" AND torch_pybind11_abi)
    _opbuilder_conda_install(fix pybind11 pybind11-abi=${torch_pybind11_abi})
  elseif(torch_installer STREQUAL "conda")
    _opbuilder_conda_install(fix pybind11)
  elseif(release)
    _opbuilder_pip_install(fix "pybind11==${release}.*")
  else()
    _opbuilder_pip_install(fix pybind11)
  endif()
  set(${out} "${fix}" PARENT_SCOPE)
endfunction()

function(_opbuilder_explain_no_pybind11)
  set(text "this torch came without the pybind11 headers.")
  _opbuilder_pybind11_fix(fix)
  return(PROPAGATE text fix)
endfunction()

function(_opbuilder_explain_no_pybind11_package)
  set(text "find_package(pybind11) found no pybind11 with CMake files.")
  _opbuilder_pybind11_fix(fix)
  return(PROPAGATE text fix)
endfunction()

function(_opbuilder_explain_other_pybind11)
  _opbuilder_load(headers)
  _opbuilder_load_only(torch pybind11_abi)
  set(
    text
    "the pybind11 in ${headers_pybind11} is not torch's (internals version ${headers_other_pybind11}, not ${torch_pybind11_abi}).
Tensors pass between Python and C++, but torch's bound classes, such as ProcessGroup, cannot cross."
  )
  _opbuilder_pybind11_fix(fix)
  return(PROPAGATE text fix)
endfunction()

function(_opbuilder_explain_no_stubgen)
  _opbuilder_load_only(python executable)
  set(text "STUBS needs pybind11-stubgen, and ${python_executable} has none.")
  _opbuilder_pip_install(fix pybind11-stubgen)
  return(PROPAGATE text fix)
endfunction()
