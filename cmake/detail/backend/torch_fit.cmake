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
  # Only for a project that required the component, and only if that would end the matter.
  set(cpu_code "")
  _opbuilder_cuda_is_insisted_on(insisted)
  if(OpBuilder_FIND_REQUIRED_CUDA AND NOT insisted AND NOT _OPBUILDER_JIT)
    set(
      cpu_code
      "\nTo build CPU code instead, use find_package(OpBuilder REQUIRED OPTIONAL_COMPONENTS CUDA)."
    )
  endif()
  if(torch_installer STREQUAL "libtorch")
    set(python_prefix "${torch_root}")
  endif()
  set(found "torch ${torch_version} in ${python_prefix}")

  if(backend_label AND NOT backend_ways)
    set(text "${found} is for ${backend_label}, whose device code OpBuilder cannot build.")
    string(APPEND text "${cpu_code}\nFix: leave out the device code")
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
    set(text "CUDA is needed, but ${found} was built without it.${cpu_code}\nFix: ${fix}")
  endif()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()
