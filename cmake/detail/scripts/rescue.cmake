# For `opbuilder run` and its like: chooses, makes a view in the folder VIEWS, and writes the record
# in the folder OUTPUT, with the variables to set in its private section.
#
# Also takes Python3_EXECUTABLE, HOST_COMPILER and ARCHITECTURES.
cmake_minimum_required(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../all.cmake")
set(CMAKE_BINARY_DIR "${OUTPUT}")
set(_opbuilder_quiet TRUE)

# Speaks of the command's options, where the problem names the variables that they became.
function(reword_problem)
  set(text "${problem}")
  string(
    REGEX REPLACE "\nFix: [^\n]*cmake -S [^\n]*"
    "\nFix: leave out --host-compiler"
    text
    "${text}"
  )
  string(REGEX REPLACE "CMAKE_(CUDA_HOST|CXX)_COMPILER" --host-compiler text "${text}")
  string(REPLACE CMAKE_CUDA_ARCHITECTURES --arch text "${text}")
  string(REPLACE "configure with -DPython3_EXECUTABLE=" "add --python " text "${text}")
  string(REGEX REPLACE "\nTo build CPU code instead[^\n]*" "" text "${text}")
  set(problem "${text}" PARENT_SCOPE)
endfunction()

_opbuilder_find_torch(problem)
_opbuilder_load(torch backend)
if(backend_name STREQUAL "clang")
  # These builds call nvcc.
  _opbuilder_use_backend(nvcc "")
elseif(NOT backend_name STREQUAL "nvcc")
  # Another maker's torch has its own way to its SDK.
  set(torch_cuda "")
endif()
_opbuilder_env(forced FORCE_CUDA)
set(need OPTIONAL)
if(DEFINED ARCHITECTURES)
  set(need REQUIRED)
  set(CMAKE_CUDA_ARCHITECTURES "${ARCHITECTURES}")
elseif(NOT torch_cuda OR (NOT forced STREQUAL "" AND NOT forced))
  set(need OFF)
endif()
_opbuilder_env(torch_list TORCH_CUDA_ARCH_LIST)
if(NOT torch_list STREQUAL "")
  # Setuptools builds follow torch's variable. A CMake project still reads this one.
  set(_opbuilder_ignores_cudaarchs TRUE)
endif()
if(DEFINED HOST_COMPILER)
  set(CMAKE_CXX_COMPILER "${HOST_COMPILER}")
  set(CMAKE_CUDA_HOST_COMPILER "${HOST_COMPILER}")
endif()

_opbuilder_choose(problem cuda why_not ${need})
_opbuilder_load(archs)
if(problem STREQUAL "" AND cuda)
  # Every build would read it.
  set(problem "${archs_problem}")
endif()
if(NOT cuda)
  set(archs_pairs "")
elseif(DEFINED ARCHITECTURES)
  set(archs_origin --arch)
  _opbuilder_save(archs origin)
endif()
set(variables "")
if(problem STREQUAL "")
  if(NOT why_not STREQUAL "")
    # Host code may still have its headers.
    _opbuilder_get(section GLOBAL PROPERTY _opbuilder_record.toolkit)
    _opbuilder_find_toolkit(ignored REQUIRE cudart crt)
    _opbuilder_record_section(toolkit "${section}")
  endif()
  _opbuilder_make_rescue_view("${VIEWS}" ${cuda} "${why_not}")
  _opbuilder_rescue_variables(variables ${cuda})
endif()
reword_problem()
_opbuilder_torch_architectures(chosen ${archs_pairs})
_opbuilder_json_object(
  json
  "variables:JSON=${variables}"
  "no_cuda=${why_not}"
  "architectures:LIST=${chosen}"
)
_opbuilder_write_record("${problem}")
file(WRITE "${OUTPUT}/private.json" "${json}")
