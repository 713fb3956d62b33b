# The environment variables through which setuptools, torch's JIT and CMake get our choices.
_opbuilder_include(base/files base/inputs base/json base/state base/struct foreign/architectures
  foreign/wrappers probe/compiler targets/jobs
)

function(_opbuilder_run_path out)
  _opbuilder_load(view)
  _opbuilder_load_only(python executable)
  _opbuilder_env(path PATH)
  # So that `pip` and `python` are those of the torch that was looked at.
  cmake_path(GET python_executable PARENT_PATH own)
  _opbuilder_locate_program(first python3)
  if(NOT first STREQUAL "${own}/python3" AND NOT own MATCHES "^(/usr(/local)?)?/bin$")
    string(PREPEND path "${own}:")
  endif()
  string(REGEX REPLACE ":$" "" path "${path}")
  set(${out} "${view_folder}/bin:${path}:${view_folder}/spare" PARENT_SCOPE)
endfunction()

# Sets <out> to a JSON object. <cuda> says whether nvcc is ready.
function(_opbuilder_run_variables out cuda)
  _opbuilder_count_jobs(1)
  _opbuilder_load(view archs jobs)
  foreach(
    name
    IN
    ITEMS CMAKE_TOOLCHAIN_FILE PYTORCH_NVCC CUDACXX CUDAARCHS DIST_EXTRA_CONFIG
  )
    _opbuilder_env(had_${name} ${name})
  endforeach()

  _opbuilder_run_path(PATH)
  _opbuilder_struct(all PATH "CXX=${view_folder}/${view_cxx}" MAX_JOBS=${jobs_count})
  if(view_c)
    _opbuilder_append_field(all CC "${view_folder}/${view_c}")
  endif()
  if(had_CMAKE_TOOLCHAIN_FILE STREQUAL "")
    _opbuilder_detail_file(toolchain scripts/run_toolchain.cmake)
    _opbuilder_append_field(all CMAKE_TOOLCHAIN_FILE "${toolchain}")
    _opbuilder_append_field(all _OPBUILDER_RUN_CHOICES "${view_folder}/toolchain.cmake")
  endif()
  set(nvcc "${view_folder}/bin/nvcc")
  if(EXISTS "${nvcc}")
    _opbuilder_struct(all "${all}" "CUDA_HOME=${view_folder}" "CUDA_PATH=${view_folder}")
    # These would bypass it.
    if(NOT had_PYTORCH_NVCC STREQUAL "")
      _opbuilder_append_field(all PYTORCH_NVCC "${nvcc}")
    endif()
    _opbuilder_names_clang(is_clang "${had_CUDACXX}")
    if(cuda AND NOT had_CUDACXX STREQUAL "" AND NOT is_clang)
      _opbuilder_append_field(all CUDACXX "${nvcc}")
    endif()
  endif()
  _opbuilder_split_cpath(displaced others)
  if(displaced)
    list(JOIN others : others)
    _opbuilder_append_field(all CPATH "${others}")
  endif()
  if(cuda)
    _opbuilder_torch_arch_list(TORCH_CUDA_ARCH_LIST)
    # Torch's table of compilers is stricter than nvcc, and a real compile has passed.
    _opbuilder_struct(all "${all}" TORCH_CUDA_ARCH_LIST FORCE_CUDA=1 TORCH_DONT_CHECK_COMPILER_ABI=1)
    if(NOT had_CUDAARCHS STREQUAL "")
      _opbuilder_append_field(all CUDAARCHS "${archs_list}")
    endif()
    if(had_DIST_EXTRA_CONFIG STREQUAL "")
      _opbuilder_append_field(all DIST_EXTRA_CONFIG "${view_folder}/setuptools.cfg")
    endif()
  endif()

  set(members "")
  _opbuilder_keys(names "${all}")
  foreach(name IN LISTS names)
    _opbuilder_field(value "${all}" ${name})
    _opbuilder_json_string(value "${value}")
    _opbuilder_json_append(members "\"${name}\":${value}")
  endforeach()
  set(${out} "{${members}}" PARENT_SCOPE)
endfunction()
