# The view of torch's and pybind11's headers.
include_guard(GLOBAL)

# The command that installs the pybind11 release with torch's internals version.
function(_opbuilder_pybind11_fix out)
  _opbuilder_load(torch)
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

# Fills the group `headers`: `dirs`, `pybind11`, and a `pybind11_warning` for those who use it.
function(_opbuilder_find_torch_headers)
  _opbuilder_load(torch headers)
  if(headers_known)
    return()
  endif()

  set(pybind11 "")
  foreach(folder abis IN ZIP_LISTS torch_pybind11_dirs torch_pybind11_abis)
    if(torch_pybind11_abi STREQUAL "" OR ",${abis}," MATCHES ",${torch_pybind11_abi},")
      set(pybind11 "${folder}")
      break()
    endif()
  endforeach()
  set(headers_pybind11_warning "")
  set(refuse "")
  if(torch_pybind11_dirs STREQUAL "")
    _opbuilder_pybind11_fix(fix)
    set(refuse pybind11/pybind11.h "this torch came without the pybind11 headers.\nFix: ${fix}")
  elseif(pybind11 STREQUAL "")
    list(GET torch_pybind11_dirs 0 pybind11)
    list(GET torch_pybind11_abis 0 abi)
    _opbuilder_pybind11_fix(fix)
    set(
      headers_pybind11_warning
      "the pybind11 in ${pybind11} is not torch's (internals version ${abi}, not ${torch_pybind11_abi}).
Tensors pass between Python and C++, but torch's bound classes, such as ProcessGroup, cannot cross.
Fix: ${fix}"
    )
  endif()

  set(links "")
  if(NOT pybind11 STREQUAL "")
    set(links "${pybind11}/pybind11")
  endif()
  set(own "")
  if(NOT IS_DIRECTORY "${torch_root}/conda-meta" AND NOT torch_root MATCHES "^/usr(/local)?$")
    _opbuilder_glob(own "${torch_root}/include" "*")
  endif()
  # Conda moves these to the prefix, among every other package's headers.
  _opbuilder_glob(
    moved
    "${torch_header_dir}"
    ATen
    c10
    caffe2
    torch
    tensorpipe
    fmt
  )
  _opbuilder_make_view(
    headers_view
    torch
    LINKS ${links} ${own} ${moved}
    REFUSE ${refuse}
    STAMP "${torch_stamp}"
  )
  set(headers_dirs "${headers_view}" "${headers_view}/torch/csrc/api/include")
  set(headers_pybind11 "${pybind11}")
  _opbuilder_save(headers dirs pybind11 pybind11_warning)
endfunction()

# Sets <out> to the folders that make <Python.h> work, or to "" if it is not installed.
function(_opbuilder_python_include_dirs out)
  _opbuilder_load(python)
  set(dirs "")
  if(EXISTS "${python_include_dir}/Python.h")
    set(dirs "${python_include_dir}")
    if(python_multiarch_config MATCHES "^(.*)/([^/]+)/([^/]+)/pyconfig.h$")
      # Shows this one folder, and not the system's libc headers around it.
      _opbuilder_work_dir(work)
      set(parent "${work}/python/${CMAKE_MATCH_2}")
      file(MAKE_DIRECTORY "${parent}")
      file(
        CREATE_LINK
          "${CMAKE_MATCH_1}/${CMAKE_MATCH_2}/${CMAKE_MATCH_3}"
          "${parent}/${CMAKE_MATCH_3}"
        SYMBOLIC
      )
      list(APPEND dirs "${work}/python")
    endif()
  endif()
  set(${out} "${dirs}" PARENT_SCOPE)
endfunction()
