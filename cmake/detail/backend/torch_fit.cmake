# Whether this torch can run the back end's code.
include_guard(GLOBAL)

# The version of the back end's runtime that torch was built with, as major.minor, or "".
function(_opbuilder_torch_runtime out)
  _opbuilder_load_only(backend runtime)
  _opbuilder_load_only(torch cuda hip)
  _opbuilder_major_minor(${out} "${torch_${backend_runtime}}")
  return(PROPAGATE ${out})
endfunction()

# Sets <out> to why this torch cannot run the back end's code, or to "".
function(_opbuilder_backend_problem out)
  _opbuilder_load(python torch backend)
  _opbuilder_torch_runtime(version)
  _opbuilder_backend_of_torch(own)
  set(
    cpu_code
    "To build CPU code instead, use find_package(OpBuilder REQUIRED OPTIONAL_COMPONENTS CUDA)"
  )
  if(torch_installer STREQUAL "libtorch")
    set(python_prefix "${torch_root}")
  endif()
  set(found "torch ${torch_version} in ${python_prefix}")

  if(backend_label AND NOT backend_ways)
    set(text "${found} is for ${backend_label}, whose device code OpBuilder cannot build.")
    string(APPEND text "\nFix: leave out the device code. ${cpu_code}")
  elseif(
    backend_runtime STREQUAL "hip"
    AND own STREQUAL backend_name
    AND python_executable STREQUAL ""
  )
    set(text "${found} is for ${backend_label}, and hipify needs that torch's Python.")
    string(APPEND text "\nFix: configure with -DPython3_EXECUTABLE=<an interpreter that has it>")
  elseif(version AND (own STREQUAL "nvcc" OR own STREQUAL backend_name))
    set(text "")
  elseif(backend_origin AND NOT (own STREQUAL "cpu" AND "cuda" IN_LIST backend_ways))
    set(
      text
      "${backend_origin} is ${backend_name}, but ${found} was not built for ${backend_label}."
    )
    string(
      APPEND text
      "\nFix: install a torch for ${backend_label}, or drop that setting or its toolchain file"
    )
  else()
    _opbuilder_cuda_torch_command(fix)
    set(text "CUDA is needed, but ${found} was built without it.\n${cpu_code}.\nFix: ${fix}")
  endif()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

function(_opbuilder_cuda_torch_command out)
  _opbuilder_load(torch)
  if(torch_installer STREQUAL "libtorch")
    set(${out} "configure with -DTorch_DIR=<a libtorch with CUDA>/share/cmake/Torch")
  elseif(torch_installer STREQUAL "conda")
    _opbuilder_conda_install(${out} "pytorch=*=cuda*")
  else()
    string(REGEX REPLACE "\\+.*" "" version "${torch_version}")
    _opbuilder_pip_install(${out} --force-reinstall "torch==${version}")
  endif()
  return(PROPAGATE ${out})
endfunction()
