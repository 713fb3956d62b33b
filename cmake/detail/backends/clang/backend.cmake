# NVIDIA's toolkit, with Clang in nvcc's place.
_opbuilder_include(backends/clang/choose backends/clang/enable backends/clang/targets base/backends
  base/tables choose/cuda_architectures choose/cuda_default choose/toolkit explain/architectures
  explain/toolkit_commands probe/gpus targets/toolkit
)

_opbuilder_entry(backend clang LABEL CUDA STEPS clang RUNTIME cuda WARP_SIZES .=32
  LANGUAGES cuda
  FLAGS --cuda-path=<root> -Wno-unknown-cuda-version
  DEVICE_LINK --offload-new-driver --offload-link
)

_opbuilder_register_steps(clang TOOLKIT cuda COMPILER clang
  FIND_RUNTIME _opbuilder_choose_cuda_runtime
  CHOOSE_COMPILER _opbuilder_clang_choose
  FIND_GPUS _opbuilder_find_gpus_and_driver
  DEFAULT_ARCHITECTURES _opbuilder_cuda_default_architectures
  PARSE_ARCHITECTURES _opbuilder_cuda_parse_architectures
  FALLBACK_ARCHITECTURES _opbuilder_cuda_fallback_architectures
  ARCHITECTURE_FLAGS _opbuilder_clang_architecture_flags
  ARCHITECTURES_IN_FLAGS _opbuilder_cuda_architectures_in_flags
  HAVE_BF16 _opbuilder_cuda_have_bf16
  CHECK_GPU_FIT _opbuilder_cuda_check_gpu_fit
  INSTALL_COMMAND _opbuilder_cuda_complete_command
  SET_COMPILER _opbuilder_clang_set_compiler
  BEFORE_ENABLING _opbuilder_clang_set_compiler
  AFTER_ENABLING _opbuilder_clang_after_enabling
  ADJUST_LANGUAGE _opbuilder_clang_adjust_language
  LAUNCHER _opbuilder_clang_launcher
  DEFINE_RUNTIME _opbuilder_cuda_define_runtime
  DEFINE_COMPILER _opbuilder_clang_define_compiler
  LINK_DEVICE_CODE _opbuilder_clang_link_device_code
)
