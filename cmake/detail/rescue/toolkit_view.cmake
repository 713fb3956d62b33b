# A folder laid out as NVIDIA's installer lays out a toolkit, which is what other build tools expect
# of CUDA_HOME. It holds links to the chosen parts, wherever they lie, and the compilers' wrappers.
include_guard(GLOBAL)

function(_opbuilder_plan_toolkit)
  _opbuilder_load(torch toolkit)
  _opbuilder_plan_headers(include "${toolkit_view}")
  # A folder that is also given with -isystem would come after nvcc's own.
  _opbuilder_plan_headers(nvcc-include "${toolkit_view}")

  _opbuilder_component_names(names)
  foreach(name IN LISTS names)
    _opbuilder_load_component(${name})
    set(library "${toolkit_${name}_library}")
    if(name STREQUAL "cuda_driver" AND library)
      _opbuilder_plan_entry(link lib64/stubs/libcuda.so "${library}")
    elseif(part_library AND library)
      _opbuilder_plan_entry(link lib64/lib${part_library}.so "${library}")
    endif()
  endforeach()
  set(patterns "lib[cn][uvp]*.a")
  _opbuilder_is_in_peer(borrowed "${toolkit_root}")
  if(NOT borrowed)
    list(APPEND patterns "libcu[bdfps]*.so" "libnv*.so" "libnpp*.so")
  endif()
  foreach(folder IN LISTS toolkit_library_dirs)
    _opbuilder_glob(others "${folder}" ${patterns})
    list(FILTER others EXCLUDE REGEX "/libcuda\\.so$")
    _opbuilder_plan_links(lib64/ ${others})
  endforeach()
  _opbuilder_plan_entry(link lib lib64)

  _opbuilder_glob(
    tools
    "${toolkit_root}/bin"
    cuobjdump
    cu++filt
    fatbinary
    nvdisasm
    nvlink
    nvprune
    ptxas
  )
  _opbuilder_plan_links(bin/ ${tools})
  _opbuilder_glob(rest "${toolkit_root}" nvvm extras version.json version.txt)
  _opbuilder_plan_links("" ${rest})
endfunction()

# Plans the wrappers of <compiler> in <folder>. Sets <out_cxx> and <out_c> to their entries.
function(_opbuilder_plan_compiler out_cxx out_c folder role)
  _opbuilder_load(torch ${role})
  set(compiler "${${role}_path}")
  set(specs "")
  _opbuilder_is_in_peer(borrowed "${compiler}")
  if(borrowed)
    _opbuilder_rpath_free_specs(flag "${compiler}")
    if(flag MATCHES "^-specs=(.*)$")
      set(specs ${role}.specs)
      _opbuilder_plan_entry(copy ${specs} "${CMAKE_MATCH_1}")
    endif()
    if(torch_openmp)
      _opbuilder_plan_entry(link openmp/libgomp.so "${torch_openmp}")
    endif()
  endif()

  set(names g++ gcc)
  if(${role}_id STREQUAL "Clang")
    set(names clang++ clang)
  endif()
  list(POP_FRONT names cxx_name c_name)
  _opbuilder_compiler_wrapper(text "${compiler}" ${role} CXX "${specs}")
  _opbuilder_plan_entry(script ${folder}/${cxx_name} "${text}")
  _opbuilder_plan_entry(link ${folder}/c++ ${cxx_name})
  set(${out_cxx} ${folder}/${cxx_name} PARENT_SCOPE)

  set(${out_c} "" PARENT_SCOPE)
  _opbuilder_c_compiler_beside(c_compiler "${compiler}")
  if(NOT c_compiler STREQUAL "")
    _opbuilder_compiler_wrapper(text "${c_compiler}" ${role} CC "${specs}")
    _opbuilder_plan_entry(script ${folder}/${c_name} "${text}")
    _opbuilder_plan_entry(link ${folder}/cc ${c_name})
    set(${out_c} ${folder}/${c_name} PARENT_SCOPE)
  endif()
endfunction()

# Fills the group `rescue`: the `view`, made under <parent>, and its entries `cxx` and `c`.
# <cuda> says whether nvcc is ready. If it is not, <why_not> is the problem, or "" if none is wanted.
function(_opbuilder_make_rescue_view parent cuda why_not)
  _opbuilder_find_torch_headers()
  _opbuilder_load(toolkit headers)
  _opbuilder_plan_compiler(rescue_cxx rescue_c bin cxx)
  _opbuilder_fill_wrapper(text arguments)
  _opbuilder_plan_entry(script arguments.sh "${text}")
  _opbuilder_rescue_toolchain(text)
  _opbuilder_plan_entry(script toolchain.cmake "${text}")

  if(headers_pybind11)
    _opbuilder_plan_links(include/ "${headers_pybind11}/pybind11")
  else()
    _opbuilder_plan_headers(include/pybind11 "${headers_view}/pybind11")
  endif()
  _opbuilder_python_include_dirs(dirs)
  list(POP_FRONT dirs ignored multiarch)
  if(multiarch)
    _opbuilder_plan_headers(python "${multiarch}")
  endif()
  # Torch's JIT needs Ninja on PATH.
  _opbuilder_plan_links(spare/ ${_OPBUILDER_SPARE_TOOLS})

  if(toolkit_known)
    _opbuilder_plan_toolkit()
  elseif(NOT why_not STREQUAL "")
    set(headers cuda.h cuda_runtime.h cuda_runtime_api.h)
    string(REPLACE ";" "," text "${why_not}")
    list(TRANSFORM headers APPEND ";${text}")
    _opbuilder_make_view(refusals cuda REFUSE ${headers})
    _opbuilder_plan_headers(include "${refusals}")
  endif()
  if(cuda)
    _opbuilder_plan_compiler(host ignored host host)
    _opbuilder_nvcc_wrapper(text ${host})
    _opbuilder_plan_entry(script bin/nvcc "${text}")
    foreach(name IN ITEMS add_architectures.sh run_nvcc.sh)
      _opbuilder_script(launcher ${name})
      _opbuilder_plan_entry(copy ${name} "${launcher}")
    endforeach()
    # Setuptools compares only dates, and would keep a module for other architectures.
    _opbuilder_plan_entry(script setuptools.cfg "[build_ext]\nforce = 1\n")
  elseif(NOT why_not STREQUAL "")
    _opbuilder_refusing_wrapper(text "${why_not}")
    _opbuilder_plan_entry(script bin/nvcc "${text}")
  endif()

  _opbuilder_write_entries(rescue_view "${parent}")
  _opbuilder_save(rescue view cxx c)
endfunction()
