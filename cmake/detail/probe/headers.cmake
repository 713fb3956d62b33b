# The folders that show the compiler torch's, pybind11's and Python's headers.
_opbuilder_include(base/files base/links base/state)

# Saves the struct `headers`: `folder`, `dirs`, the folder of `pybind11`, and `other_pybind11`, its
# internals version if that is not torch's.
function(_opbuilder_find_torch_headers)
  _opbuilder_load_only(headers)
  if(headers_known)
    return()
  endif()
  _opbuilder_load_only(torch root header_dir stamp pybind11_dirs pybind11_abis pybind11_abi)

  set(headers_pybind11 "")
  set(headers_other_pybind11 "")
  foreach(folder abis IN ZIP_LISTS torch_pybind11_dirs torch_pybind11_abis)
    if(torch_pybind11_abi STREQUAL "" OR ",${abis}," MATCHES ",${torch_pybind11_abi},")
      set(headers_pybind11 "${folder}")
      set(headers_other_pybind11 "")
      break()
    elseif(headers_pybind11 STREQUAL "")
      set(headers_pybind11 "${folder}")
      set(headers_other_pybind11 "${abis}")
    endif()
  endforeach()

  list(TRANSFORM headers_pybind11 APPEND /pybind11 OUTPUT_VARIABLE links)
  set(own "")
  if(NOT IS_DIRECTORY "${torch_root}/conda-meta" AND NOT torch_root MATCHES "^/usr(/local)?$")
    _opbuilder_glob(own "${torch_root}/include" "*")
  endif()
  # Conda moves these to the prefix, among every other package's headers.
  _opbuilder_glob(moved "${torch_header_dir}" ATen c10 caffe2 torch tensorpipe fmt)
  _opbuilder_link_folder(headers_folder torch "${torch_stamp}" ${links} ${own} ${moved})
  set(headers_dirs "${headers_folder}" "${headers_folder}/torch/csrc/api/include")
  _opbuilder_save(headers folder dirs pybind11 other_pybind11)
endfunction()

# Sets <out> to the folders that make <Python.h> work, or to "" if it is not installed.
function(_opbuilder_python_include_dirs out)
  _opbuilder_load_only(python include_dir multiarch_config)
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
