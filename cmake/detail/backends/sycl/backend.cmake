# Intel's GPUs. icpx compiles the device code of SYCL sources, and a C++ compiler their host code.
_opbuilder_include(base/backends base/tables)

_opbuilder_entry(tools sycl TOOLKIT oneapi COMPILER icpx LANGUAGE SYCL)
_opbuilder_entry(backend xpu LABEL SYCL TORCH "^\\+?xpu" STEPS sycl RUNTIME xpu
  VARIABLES SYCL_ROOT CMPLR_ROOT ONEAPI_ROOT
  COMPILERS bin/icpx compiler/20*/bin/icpx
  ROOTS /opt/intel/oneapi
  ARCHITECTURE_VARIABLES TORCH_XPU_ARCH_LIST
)
