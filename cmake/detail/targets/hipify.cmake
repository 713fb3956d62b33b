# Puts _runtime/hipify.py before the compilers of a target that links HIP.
_opbuilder_include(base/files base/json base/state explain/report targets/properties)

function(_opbuilder_hipify_target target)
  _opbuilder_load_only(backend runtime)
  if(NOT backend_runtime STREQUAL "hip")
    return()
  endif()
  _opbuilder_link_closure(closure ${target})
  if(NOT "OpBuilder::TorchCUDA" IN_LIST closure)
    return()
  endif()
  _opbuilder_load_only(python executable)
  _opbuilder_load_only(torch package root)
  _opbuilder_load_only(toolkit root include_dirs)
  set(package "${torch_package}/utils/hipify")
  if(NOT EXISTS "${package}/hipify_python.py")
    _opbuilder_include(explain/torch_commands)
    _opbuilder_reinstall_torch(fix)
    _opbuilder_refuse("${target} needs torch's hipify, and ${package} lacks it." FIX "${fix}")
  endif()
  _opbuilder_work_dir(work)
  _opbuilder_json_object(settings "hipify=${package}" "sdk=${toolkit_root}"
    "theirs:LIST=${work};${torch_root};${toolkit_include_dirs}"
  )
  file(WRITE "${work}/hipify.json" "${settings}")
  _opbuilder_runtime_command(script hipify)
  foreach(language IN ITEMS CXX CUDA)
    _opbuilder_prepend_launcher(${target} ${language}_COMPILER_LAUNCHER "${python_executable}" -B
      ${script} "${work}/hipify.json"
    )
  endforeach()
endfunction()
