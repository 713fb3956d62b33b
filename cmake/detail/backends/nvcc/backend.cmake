# NVIDIA's toolkit, with nvcc and a host compiler.
_opbuilder_include(base/backends base/tables)

_opbuilder_entry(tools nvcc TOOLKIT cuda COMPILER nvcc)
_opbuilder_entry(backend nvcc LABEL CUDA STEPS nvcc RUNTIME cuda WARP_SIZES .=32)
