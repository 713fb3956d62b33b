# What targets need for nvcc.
_opbuilder_include(base/backends base/state probe/cpu_folder targets/compiler_options
  targets/libraries
)

function(_opbuilder_nvcc_define_compiler)
  _opbuilder_load(host)
  _opbuilder_openmp_flag(openmp "${host_id}")
  if(openmp)
    _opbuilder_use_openmp(CUDA -Xcompiler=${openmp})
  endif()
  _opbuilder_nvcc_target_flag(flag)
  list(APPEND host_nvcc_flags ${flag})
  target_compile_options(
    OpBuilder::TorchCUDA
    INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${host_nvcc_flags}>"
  )
  _opbuilder_rebuild_with(CUDA "${host_path}")
  _opbuilder_drop_compiler_rpath(CUDA "${host_path}")
endfunction()

function(_opbuilder_nvcc_link_device_code target)
  set_property(TARGET ${target} PROPERTY CUDA_SEPARABLE_COMPILATION ON)
  _opbuilder_link(${target} OpBuilder::cudadevrt)
  _opbuilder_call_step(architecture_flags flags ${ARGN})
  list(TRANSFORM flags REPLACE ".+" "$<DEVICE_LINK:$<1:\\0>>")
  target_link_options(${target} PRIVATE ${flags})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    # Its device code is linked by whatever links it.
    target_link_options(${target} INTERFACE ${flags})
  endif()
endfunction()
