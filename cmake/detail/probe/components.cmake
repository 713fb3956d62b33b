# The parts of a toolkit, and the packages that hold them. A new component is a new entry.
_opbuilder_include(base/tables)

# HEADERS  what code includes; the first shows that the component is there
# FILES    patterns for all its entries in an include folder
# LIBRARY  the name between lib and .so, or before .lib
# CONDA    its conda-forge package
# IN_NVCC  nvcc's conda-forge package brings it, and before this release is asked for in its place
# SINCE    the first CUDA release that has it, and WHEEL_SINCE the first with its wheel
# WHEEL    its wheels' names between nvidia- and -cu12
# EXTRA    its extra of the cuda-toolkit wheel, where its version is not CUDA's own
# VERSION  the header that holds its own version, and the start of the macros for that
# NEEDS    components whose libraries must load with it
# CORE     must come from the same release as nvcc
# COMMON   used by torch's own headers or by most kernels, so installed together
# SEPARATE released apart from the toolkit, so a project may bring its own
# LINUX    not made for Windows
_opbuilder_table(component SWITCHES CORE COMMON SEPARATE LINUX
  LISTS HEADERS FILES LIBRARY CONDA IN_NVCC SINCE WHEEL WHEEL_SINCE EXTRA VERSION NEEDS
)

_opbuilder_entry(component nvcc CORE CONDA cuda-nvcc-impl WHEEL cuda-nvcc cuda-crt nvvm
  WHEEL_SINCE 13
)
_opbuilder_entry(component cudart CORE LIBRARY cudart CONDA cuda-cudart-dev WHEEL cuda-runtime
  HEADERS cuda_runtime_api.h
  FILES cuda*.h cuda*.hpp cuComplex.h builtin_types.h channel_descriptor.h common_functions.h
    cooperative_groups* device_* driver_* fatbinary_section.h host_config.h host_defines.h
    library_types.h math_constants.h math_functions.h mma.h nvfunctional sm_[0-9]* surface_*
    texture_* vector_functions.* vector_types.h
)
_opbuilder_entry(component crt CORE CONDA cuda-crt IN_NVCC 12.4 WHEEL cuda-crt
  HEADERS crt/host_config.h FILES crt
)
_opbuilder_entry(component cccl CORE COMMON CONDA cuda-cccl WHEEL cuda-cccl EXTRA cccl
  HEADERS thrust/version.h FILES cub cuda nv thrust
)
_opbuilder_entry(component cudadevrt CORE CONDA cuda-cudart-static WHEEL cuda-runtime)
_opbuilder_entry(component cuda_driver CORE LIBRARY cuda CONDA cuda-driver-dev)
_opbuilder_entry(component cublas COMMON LIBRARY cublas CONDA libcublas-dev WHEEL cublas
  EXTRA cublas
  HEADERS cublas_v2.h cublas.h cublas_api.h FILES cublas* nvblas.h VERSION cublas_api.h CUBLAS_VER_
)
_opbuilder_entry(component cublasLt COMMON LIBRARY cublasLt CONDA libcublas-dev WHEEL cublas
  EXTRA cublas
  HEADERS cublasLt.h FILES cublas* VERSION cublas_api.h CUBLAS_VER_
)
_opbuilder_entry(component cusparse COMMON LIBRARY cusparse CONDA libcusparse-dev WHEEL cusparse
  EXTRA cusparse NEEDS nvJitLink
  HEADERS cusparse.h cusparse_v2.h FILES cusparse.h cusparse_v2.h VERSION cusparse.h CUSPARSE_VER_
)
_opbuilder_entry(component cusolver COMMON LIBRARY cusolver CONDA libcusolver-dev WHEEL cusolver
  EXTRA cusolver NEEDS nvJitLink
  HEADERS cusolverDn.h cusolverSp.h cusolver_common.h FILES cusolver*
  VERSION cusolver_common.h CUSOLVER_VER_
)
_opbuilder_entry(component curand COMMON LIBRARY curand CONDA libcurand-dev WHEEL curand
  EXTRA curand
  HEADERS curand.h curand_kernel.h curand_philox4x32_x.h FILES curand* VERSION curand.h CURAND_VER_
)
_opbuilder_entry(component cufft COMMON LIBRARY cufft CONDA libcufft-dev WHEEL cufft EXTRA cufft
  HEADERS cufft.h cufftXt.h FILES cufft* cudalibxt.h VERSION cufft.h CUFFT_VER_
)
_opbuilder_entry(component nvrtc COMMON LIBRARY nvrtc CONDA cuda-nvrtc-dev WHEEL cuda-nvrtc
  HEADERS nvrtc.h FILES nvrtc.h
)
_opbuilder_entry(component nvJitLink LIBRARY nvJitLink CONDA libnvjitlink-dev WHEEL nvjitlink
  SINCE 12.0
  HEADERS nvJitLink.h FILES nvJitLink.h
)
_opbuilder_entry(component nvvm LIBRARY nvvm CONDA cuda-nvvm-impl IN_NVCC 12.2 WHEEL nvvm
  HEADERS nvvm.h FILES nvvm.h
)
_opbuilder_entry(component cufile LINUX LIBRARY cufile CONDA libcufile-dev WHEEL cufile EXTRA cufile
  WHEEL_SINCE 12.6
  HEADERS cufile.h FILES cufile*
)
_opbuilder_entry(component nvjpeg LIBRARY nvjpeg CONDA libnvjpeg-dev WHEEL nvjpeg EXTRA nvjpeg
  HEADERS nvjpeg.h FILES nvjpeg.h VERSION nvjpeg.h NVJPEG_VER_
)
_opbuilder_entry(component nvtx3 SEPARATE CONDA cuda-nvtx-dev WHEEL nvtx
  HEADERS nvtx3/nvToolsExt.h FILES nvtx3 nvToolsExt*
)
_opbuilder_entry(component cudnn SEPARATE LIBRARY cudnn CONDA cudnn WHEEL cudnn
  HEADERS cudnn.h FILES cudnn* VERSION cudnn_version.h CUDNN_
)
_opbuilder_entry(component nccl SEPARATE LINUX LIBRARY nccl CONDA nccl WHEEL nccl
  HEADERS nccl.h FILES nccl* VERSION nccl.h NCCL_
)

function(_opbuilder_component_names out)
  _opbuilder_entry_names(${out} component)
  return(PROPAGATE ${out})
endfunction()

# What compiling a .cu file takes.
function(_opbuilder_compiling_components out)
  set(${out} "nvcc;cudart;crt;cccl;cudadevrt" PARENT_SCOPE)
endfunction()
