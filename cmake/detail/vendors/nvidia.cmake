# NVIDIA's GPUs. cuda/ has the toolkit's layouts and components.
include_guard(GLOBAL)

# gersemi: off
_opbuilder_backend(nvcc LABEL CUDA WAYS cuda nvcc RUNTIME cuda WARP_SIZES .=32)
_opbuilder_backend(clang LABEL CUDA WAYS clang cuda RUNTIME cuda WARP_SIZES .=32
  LANGUAGES cuda
  FLAGS --cuda-path=<root> -Wno-unknown-cuda-version
  DEVICE_LINK --offload-new-driver --offload-link)
# gersemi: on
