# NVIDIA's toolkit, with Clang in nvcc's place.
_opbuilder_include(base/backends base/tables)

_opbuilder_entry(tools clang TOOLKIT cuda COMPILER clang)
_opbuilder_entry(backend clang LABEL CUDA STEPS clang RUNTIME cuda WARP_SIZES .=32
  LANGUAGES cuda
  FLAGS --cuda-path=<root> -Wno-unknown-cuda-version
  DEVICE_LINK --offload-new-driver --offload-link
)
