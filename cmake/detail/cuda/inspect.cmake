# What one toolkit root holds.
include_guard(GLOBAL)

# The root that <nvcc> belongs to, seen through links and wrapper scripts.
function(_opbuilder_nvcc_root out nvcc)
  file(REAL_PATH "${nvcc}" real)
  cmake_path(GET real PARENT_PATH bin)
  cmake_path(GET bin PARENT_PATH root)
  if(NOT EXISTS "${bin}/nvcc.profile")
    _opbuilder_run(verbose 20 "${nvcc}" -v no-such-input)
    if(verbose_output MATCHES "#\\$ _HERE_=([^\n]*)/bin\n")
      set(wrapped "${CMAKE_MATCH_1}")
      # Debian wraps an nvcc whose headers lie under the wrapper's root.
      _opbuilder_layout_dirs(dirs include toolkit "${wrapped}")
      _opbuilder_folder_with(headers cuda_runtime_api.h "${dirs}")
      if(NOT headers STREQUAL "")
        file(REAL_PATH "${wrapped}" root)
      endif()
    endif()
  endif()
  set(${out} "${root}" PARENT_SCOPE)
endfunction()

# The first shared library named lib<name> in <dirs>. Wheels hold only the versioned name.
function(_opbuilder_shared_library out name dirs)
  set(${out} "" PARENT_SCOPE)
  foreach(dir IN LISTS dirs)
    _opbuilder_glob(found "${dir}" "lib${name}.so" "lib${name}.so.*" "lib${name}.dylib")
    if(NOT found STREQUAL "")
      list(GET found 0 found)
      set(${out} "${found}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Sets <kit>_include_dirs, _library_dirs, and _runtime: the CUDA release of its runtime, or "".
function(_opbuilder_inspect_folders kit root)
  _opbuilder_layout_of(layout "${root}")
  _opbuilder_layout_dirs(include_dirs include ${layout} "${root}")
  _opbuilder_layout_dirs(library_dirs lib ${layout} "${root}")
  foreach(dir IN LISTS include_dirs)
    # CUDA 13 moved Thrust, CUB and libcu++ here.
    if(IS_DIRECTORY "${dir}/cccl")
      list(PREPEND include_dirs "${dir}/cccl")
    endif()
  endforeach()

  set(runtime "")
  _opbuilder_folder_with(folder cuda_runtime_api.h "${include_dirs}")
  if(NOT folder STREQUAL "")
    file(STRINGS "${folder}/cuda_runtime_api.h" line REGEX "define +CUDART_VERSION" LIMIT_COUNT 1)
    if(line MATCHES "CUDART_VERSION +([0-9]+)")
      math(EXPR major "${CMAKE_MATCH_1} / 1000")
      math(EXPR minor "${CMAKE_MATCH_1} % 1000 / 10")
      set(runtime ${major}.${minor})
    endif()
  else()
    _opbuilder_shared_library(library cudart "${library_dirs}")
    if(library MATCHES "\\.so\\.([0-9]+(\\.[0-9]+)?)[.0-9]*$")
      set(runtime ${CMAKE_MATCH_1})
    endif()
  endif()
  set(${kit}_include_dirs "${include_dirs}" PARENT_SCOPE)
  set(${kit}_library_dirs "${library_dirs}" PARENT_SCOPE)
  set(${kit}_runtime "${runtime}" PARENT_SCOPE)
endfunction()

# Sets <out> to how the compiler wheels disagree with nvcc's <version>, or to "".
# The nvcc wheel does not pin them, and the result is PTX that ptxas refuses.
function(_opbuilder_compiler_wheel_skew out version)
  _opbuilder_load(python)
  set(${out} "" PARENT_SCOPE)
  foreach(wheel IN LISTS python_wheels)
    if(wheel MATCHES "^(nvidia-nvvm|nvidia-cuda-crt)=([0-9]+\\.[0-9]+)")
      if(NOT CMAKE_MATCH_2 STREQUAL version)
        set(${out} "nvcc is ${version}, but ${CMAKE_MATCH_1} is ${CMAKE_MATCH_2}" PARENT_SCOPE)
      endif()
    endif()
  endforeach()
endfunction()

# Sets kit_root, kit_nvcc, kit_version (major.minor), kit_full_version, kit_include_dirs,
# kit_library_dirs, and kit_fault, which says why its parts cannot work together.
# <nvcc> may be "", for the root's own.
function(_opbuilder_inspect_toolkit kit_root kit_nvcc)
  _opbuilder_inspect_folders(kit "${kit_root}")
  if(kit_nvcc STREQUAL "" AND EXISTS "${kit_root}/bin/nvcc")
    set(kit_nvcc "${kit_root}/bin/nvcc")
  endif()
  set(kit_fault "")
  set(kit_full_version "${kit_runtime}")
  set(kit_version "${kit_runtime}")
  if(NOT kit_nvcc STREQUAL "")
    _opbuilder_run(nvcc 20 "${kit_nvcc}" --version)
    if(nvcc_output MATCHES "release ([0-9]+\\.[0-9]+)(, V([0-9.]+))?")
      set(kit_version "${CMAKE_MATCH_1}")
      set(kit_full_version "${CMAKE_MATCH_1}")
      if(CMAKE_MATCH_3)
        set(kit_full_version "${CMAKE_MATCH_3}")
      endif()
      _opbuilder_folder_with(headers cuda_runtime_api.h "${kit_include_dirs}")
      _opbuilder_layout_of(layout "${kit_root}")
      if(NOT headers STREQUAL "" AND kit_runtime AND NOT kit_runtime STREQUAL kit_version)
        set(kit_fault "nvcc is ${kit_version}, but its headers are ${kit_runtime}")
      elseif(layout STREQUAL "merged_wheels")
        _opbuilder_compiler_wheel_skew(kit_fault ${kit_version})
      endif()
    elseif(nvcc_status STREQUAL "0")
      set(kit_fault "${kit_nvcc} is not NVIDIA's nvcc")
    else()
      set(kit_fault "${kit_nvcc} does not run (${nvcc_status})")
    endif()
  endif()
  return(
    PROPAGATE
      kit_root
      kit_nvcc
      kit_version
      kit_full_version
      kit_include_dirs
      kit_library_dirs
      kit_fault
  )
endfunction()

# Sets <out_gcc> and <out_clang> to the newest major versions that the toolkit's header accepts.
function(_opbuilder_nvcc_limits out_gcc out_clang include_dirs)
  set(gcc "")
  set(clang "")
  _opbuilder_folder_with(folder crt/host_config.h "${include_dirs}")
  if(NOT folder STREQUAL "")
    file(READ "${folder}/crt/host_config.h" header)
    if(header MATCHES "#if +\\(?__GNUC__ *> *([0-9]+)")
      set(gcc ${CMAKE_MATCH_1})
    endif()
    # Tests for special builds of Clang come before the general one.
    if(header MATCHES ".*#if +\\(?__clang_major__ *>= *([0-9]+)")
      math(EXPR clang "${CMAKE_MATCH_1} - 1")
    endif()
  endif()
  set(${out_gcc} "${gcc}" PARENT_SCOPE)
  set(${out_clang} "${clang}" PARENT_SCOPE)
endfunction()
