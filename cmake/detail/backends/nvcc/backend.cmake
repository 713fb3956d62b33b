# NVIDIA's toolkit, with nvcc and a host compiler.
_opbuilder_include(backends/nvcc/choose backends/nvcc/enable backends/nvcc/targets base/backends
  base/tables choose/cuda_architectures choose/cuda_default choose/toolkit explain/architectures
  explain/toolkit_commands probe/gpus targets/toolkit
)

_opbuilder_entry(backend nvcc LABEL CUDA STEPS nvcc RUNTIME cuda WARP_SIZES .=32)

_opbuilder_register_steps(nvcc TOOLKIT cuda COMPILER nvcc
  FIND_RUNTIME _opbuilder_choose_cuda_runtime
  CHOOSE_COMPILER _opbuilder_nvcc_choose
  FIND_GPUS _opbuilder_find_gpus_and_driver
  DEFAULT_ARCHITECTURES _opbuilder_cuda_default_architectures
  PARSE_ARCHITECTURES _opbuilder_cuda_parse_architectures
  FALLBACK_ARCHITECTURES _opbuilder_cuda_fallback_architectures
  ARCHITECTURE_FLAGS _opbuilder_nvcc_architecture_flags
  ARCHITECTURES_IN_FLAGS _opbuilder_cuda_architectures_in_flags
  HAVE_BF16 _opbuilder_cuda_have_bf16
  CHECK_GPU_FIT _opbuilder_cuda_check_gpu_fit
  INSTALL_COMMAND _opbuilder_cuda_complete_command
  SET_COMPILER _opbuilder_nvcc_set_compiler
  BEFORE_ENABLING _opbuilder_nvcc_before_enabling
  AFTER_ENABLING _opbuilder_nvcc_after_enabling
  ADJUST_LANGUAGE _opbuilder_nvcc_adjust_language
  LAUNCHER _opbuilder_nvcc_launcher
  DEFINE_RUNTIME _opbuilder_cuda_define_runtime
  DEFINE_COMPILER _opbuilder_nvcc_define_compiler
  LINK_DEVICE_CODE _opbuilder_nvcc_link_device_code
)
