# Another maker's SDK, with its own Clang. Each maker is a file of data in vendors/.
_opbuilder_include(backends/clang/enable backends/clang/targets backends/sdk/choose
  backends/sdk/choose_architectures backends/sdk/explain backends/sdk/probe backends/sdk/targets
  base/backends
)

_opbuilder_register_steps(sdk
  FIND_RUNTIME _opbuilder_choose_sdk
  CHOOSE_COMPILER _opbuilder_sdk_choose
  FIND_GPUS _opbuilder_sdk_gpus
  DEFAULT_ARCHITECTURES _opbuilder_sdk_default_architectures
  PARSE_ARCHITECTURES _opbuilder_sdk_parse_architectures
  FALLBACK_ARCHITECTURES _opbuilder_sdk_fallback_architectures
  ARCHITECTURE_FLAGS _opbuilder_sdk_architecture_flags
  ARCHITECTURES_IN_FLAGS _opbuilder_sdk_architectures_in_flags
  HAVE_BF16 _opbuilder_sdk_have_bf16
  CHECK_GPU_FIT _opbuilder_sdk_check_gpu_fit
  INSTALL_COMMAND _opbuilder_sdk_complete_command
  SET_COMPILER _opbuilder_clang_set_compiler
  BEFORE_ENABLING _opbuilder_clang_set_compiler
  AFTER_ENABLING _opbuilder_clang_after_enabling
  ADJUST_LANGUAGE _opbuilder_clang_adjust_language
  LAUNCHER _opbuilder_clang_launcher
  DEFINE_RUNTIME _opbuilder_sdk_define_runtime
  DEFINE_COMPILER _opbuilder_clang_define_compiler
  LINK_DEVICE_CODE _opbuilder_clang_link_device_code
)
