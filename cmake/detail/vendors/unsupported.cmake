# Torch builds whose device code is refused by name. Some of them claim to be CUDA's.
include_guard(GLOBAL)

# gersemi: off
_opbuilder_backend(xpu LABEL "Intel's XPU" TORCH "^\\+?xpu")
_opbuilder_backend(maca LABEL "MetaX's MACA" TORCH "^\\+?(maca|metax)")
_opbuilder_backend(musa LABEL "Moore Threads' MUSA" TORCH "^\\+?musa")
# gersemi: on
