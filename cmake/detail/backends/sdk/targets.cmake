# What targets need for another maker's SDK.
_opbuilder_include(base/state probe/torch targets/toolkit)

function(_opbuilder_sdk_define_runtime)
  _opbuilder_load_only(backend runtime device_definitions definitions)
  _opbuilder_torch_libraries(libraries torch_${backend_runtime} c10_${backend_runtime})
  target_link_libraries(OpBuilder::TorchCUDA INTERFACE ${libraries})
  list(TRANSFORM backend_device_definitions REPLACE ".+" "$<$<COMPILE_LANGUAGE:CUDA,HIP>:\\0>")
  target_compile_definitions(
    OpBuilder::TorchCUDA
    INTERFACE ${backend_definitions} ${backend_device_definitions}
  )
  if(backend_runtime STREQUAL "cuda")
    _opbuilder_define_half_macros()
  endif()
endfunction()
