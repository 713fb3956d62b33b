# The steps of SYCL.
_opbuilder_include(backends/sycl/choose backends/sycl/choose_architectures backends/sycl/explain
  backends/sycl/targets base/backends
)

_opbuilder_register_steps(sycl
  FIND_RUNTIME _opbuilder_sycl_find_runtime
  CHOOSE_COMPILER _opbuilder_sycl_choose
  DEFAULT_ARCHITECTURES _opbuilder_sycl_default_architectures
  FALLBACK_ARCHITECTURES _opbuilder_sycl_fallback_architectures
  DEFINE_RUNTIME _opbuilder_sycl_define_runtime
  COMPILE_SOURCES _opbuilder_sycl_compile_sources
  ADD_LAUNCHERS _opbuilder_sycl_add_launchers
  DOWNLOAD _opbuilder_sycl_download
)
