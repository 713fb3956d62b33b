# AMD's ROCm, from its own packages, its wheels, or a distribution's.
_opbuilder_include(base/backends base/tables)

_opbuilder_entry(backend rocm LABEL ROCm TORCH "^hip$" STEPS sdk RUNTIME hip
  VARIABLES ROCM_PATH ROCM_HOME ROCM_ROOT HIP_PATH
  PACKAGES _rocm_sdk_devel _rocm_sdk_core
  UNPACK rocm_sdk_devel rocm[devel] rocm-sdk init
  PROGRAM hipcc
  ROOTS /opt/rocm /opt/rocm-* /usr
  INSTALL "install ROCm <version> (AMD's package rocm-hip-sdk), and set ROCM_PATH unless it is in /opt"
  INCLUDE include
  LIB lib lib64 lib/*-linux-gnu
  COMPONENTS cudart=amdhip64=hip/hip_runtime_api.h cuda_driver=amdhip64 nvrtc=hiprtc=hip/hiprtc.h
    cublas=hipblas=hipblas/hipblas.h cublasLt=hipblaslt=hipblaslt/hipblaslt.h
    cusparse=hipsparse=hipsparse/hipsparse.h cusolver=hipsolver=hipsolver/hipsolver.h
    curand=hiprand=hiprand/hiprand.h cufft=hipfft=hipfft/hipfft.h cccl==thrust/version.h
    cudnn=MIOpen=miopen/miopen.h nccl=rccl=rccl/rccl.h
  COMPILERS llvm/bin/clang++ lib/llvm/bin/clang++ lib64/rocm/llvm/bin/clang++ bin/clang++
  NAMED_IN bin/hipcc.pl bin/hipcc
  BITCODE amdgcn/bitcode lib/llvm/amdgcn/bitcode lib/amdgcn/bitcode lib/*-linux-gnu/amdgcn/bitcode
  DEFINITIONS __HIP_PLATFORM_AMD__=1 USE_ROCM=1 HIPBLAS_V2
  DEVICE_DEFINITIONS CUDA_HAS_FP16=1 __HIP_NO_HALF_OPERATORS__=1 __HIP_NO_HALF_CONVERSIONS__=1
    HIP_ENABLE_WARP_SYNC_BUILTINS=1
  BF16 hip/hip_bf16.h
  LANGUAGES hip
  # nvcc includes its runtime's header unasked, and a distribution has more than one lld.
  FLAGS --rocm-path=<root> --hip-version=<version> --rocm-device-lib-path=<bitcode>
    --include=hip/hip_runtime.h -B<tools>
  DEVICE_LINK --hip-link -no-hip-rt
  ARCHITECTURE "gfx[-0-9a-z]+(:[a-z]+[-+])*" --offload-arch=
  ARCHITECTURE_VARIABLES CMAKE_HIP_ARCHITECTURES PYTORCH_ROCM_ARCH
  QUERY rocminfo
  GPUS "^ *Name: +(gfx[0-9a-f]+) *$=\\1"
  WARP_SIZES "^gfx1[0-9]([0-9][0-9a-f]|-)=32" .=64
)
