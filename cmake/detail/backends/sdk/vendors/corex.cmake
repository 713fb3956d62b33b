# Iluvatar's CoreX. It presents itself as CUDA 10.2, for which NVIDIA has no torch 2.
_opbuilder_include(base/backends base/tables)

_opbuilder_entry(backend corex LABEL CoreX TORCH "corex|^cuda10\\.2$" STEPS sdk RUNTIME cuda
  RELEASE "corex[-.]([0-9]+)\\."
  VARIABLES COREX_ROOT COREX_HOME COREX_PATH COREX_SDK_DIR
  PROGRAM ixsmi
  ROOTS /usr/local/corex /usr/local/corex-*
  INSTALL "install the CoreX SDK that this torch came with, and set COREX_ROOT to its folder"
  INCLUDE include
  LIB lib64 lib
  PYTHON lib64/python3/dist-packages lib/python3/dist-packages
  COMPILERS bin/clang++
  DEVICE_DEFINITIONS __ILUVATAR__
  LANGUAGES ivcore=ivcore11 cuda=ivcore10
  FLAGS --cuda-path=<root> --no-cuda-version-check
  ARCHITECTURE "ivcore[0-9]+" --cuda-gpu-arch=
  ARCHITECTURE_VARIABLES COREX_ARCH
  QUERY ixsmi -L
  GPUS "BI-V100=ivcore10" "BI-V150|MR-V[0-9]+=ivcore11"
  WARP_SIZES .=64
)
