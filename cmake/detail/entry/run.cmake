# For `opbuilder run` and its like: chooses, and makes a view in the folder VIEWS.
#
# Also takes HOST_COMPILER, ARCHITECTURES and _OPBUILDER_DEFER_TRIALS.
cmake_minimum_required(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../include.cmake")
_opbuilder_include(base/files base/inputs base/json base/run base/state enable/commit entry/command
  entry/package explain/explain foreign/variables foreign/view probe/architectures targets/launcher
)

_opbuilder_start_command(run)
# These builds call nvcc. Another maker's torch has its own way to its SDK.
_opbuilder_decide(ignored NO_CLANG)
_opbuilder_load_only(backend name)
_opbuilder_load_only(torch cuda)
_opbuilder_env(forced FORCE_CUDA)
set(need OPTIONAL)
if(DEFINED ARCHITECTURES)
  set(need REQUIRED)
  set(CMAKE_CUDA_ARCHITECTURES "${ARCHITECTURES}")
elseif(
  NOT backend_name STREQUAL "nvcc"
  OR NOT torch_cuda
  OR (NOT forced STREQUAL "" AND NOT forced)
)
  set(need OFF)
elseif(NOT "$ENV{TORCH_CUDA_ARCH_LIST}" STREQUAL "")
  # Setuptools builds follow torch's variable. A CMake project still gets this one.
  unset(ENV{CUDAARCHS})
endif()
if(DEFINED HOST_COMPILER)
  set(CMAKE_CXX_COMPILER "${HOST_COMPILER}")
  set(CMAKE_CUDA_HOST_COMPILER "${HOST_COMPILER}")
endif()

_opbuilder_decide_build(build ${need})
_opbuilder_load_only(archs pairs origin unusable)
if(build_problem STREQUAL "")
  # Every build would read it.
  set(build_problem "${archs_unusable}")
endif()
set(variables "")
set(no_cuda_whole "")
if(build_problem STREQUAL "")
  if(NOT build_device_problem STREQUAL "")
    _opbuilder_explain(no_cuda "${build_device_problem}")
    # Host code may still have its headers.
    _opbuilder_decide(ignored RUNTIME)
  endif()
  _opbuilder_make_view("${VIEWS}" ${build_device} "${no_cuda_whole}")
  _opbuilder_run_variables(variables ${build_device})
endif()
_opbuilder_torch_architectures(chosen ${archs_pairs})
string(COMPARE EQUAL "${archs_origin}" torch guessed)
_opbuilder_load(jobs)
_opbuilder_time_limit(seconds WORK)
_opbuilder_setting(verify OPBUILDER_VERIFY ON)
_opbuilder_launcher_settings(launcher "" FALSE)
_opbuilder_own_conda_install(conda)
_opbuilder_work_dir(work)
set(untried FALSE)
if(EXISTS "${work}/trials-deferred")
  set(untried TRUE)
endif()
_opbuilder_json_object(jobs "cores:JSON=${jobs_cores}" "budget_mib:JSON=${jobs_budget_mib}"
  "cxx_mib:JSON=${jobs_cxx_mib}" "cuda_mib:JSON=${jobs_cuda_mib}"
)
_opbuilder_json_object(private "variables:JSON=${variables}" "no_cuda=${no_cuda_whole}"
  "architectures:LIST=${chosen}" guessed:BOOL=${guessed} "pairs:LIST=${archs_pairs}"
  "jobs:JSON=${jobs}" seconds:JSON=${seconds} verify:BOOL=${verify} "launcher:JSON=${launcher}"
  untried:BOOL=${untried} "conda=${conda}"
)
_opbuilder_explain(why "${build_problem}")
_opbuilder_end_command("${why_text}" "${why_fix}" "${private}")
