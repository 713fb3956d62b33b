# The imported target OpBuilder::TorchCUDA.
include_guard(GLOBAL)

# Needs the toolkit to be chosen. May be called again once there is a compiler.
function(_opbuilder_define_torch_cuda_target)
  _opbuilder_define_toolkit_targets(OpBuilder)
  if(NOT TARGET OpBuilder::TorchCUDA)
    add_library(OpBuilder::TorchCUDA INTERFACE IMPORTED GLOBAL)
    _opbuilder_do(define_runtime)
    target_link_libraries(OpBuilder::TorchCUDA INTERFACE OpBuilder::cudart OpBuilder::Torch)
    target_compile_definitions(OpBuilder::TorchCUDA INTERFACE OPBUILDER_WITH_CUDA=1)
  endif()
  _opbuilder_load(host)
  if(host_known)
    _opbuilder_first_time(first "device compiler options")
    if(first)
      _opbuilder_do(define_compiler)
      _opbuilder_mangle_as_torch(OpBuilder::Torch CUDA)
    endif()
  endif()
endfunction()

function(_opbuilder_define_half_macros)
  foreach(part IN ITEMS HALF_OPERATORS HALF_CONVERSIONS HALF2_OPERATORS BFLOAT16_CONVERSIONS)
    target_compile_definitions(
      OpBuilder::TorchCUDA
      INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:__CUDA_NO_${part}__>"
    )
  endforeach()
endfunction()

function(_opbuilder_cuda_define_runtime)
  _opbuilder_torch_libraries(libraries torch_cuda c10_cuda)
  target_link_libraries(OpBuilder::TorchCUDA INTERFACE ${libraries})
  _opbuilder_define_half_macros()
  target_compile_options(
    OpBuilder::TorchCUDA
    INTERFACE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--expt-relaxed-constexpr>"
  )
  _opbuilder_windows_cuda_options()
endfunction()
