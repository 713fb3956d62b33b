# Torch builds with no device code, or with some that is refused by name. Some claim to be CUDA's.
_opbuilder_include(base/backends base/tables)

_opbuilder_entry(backend cpu)
_opbuilder_entry(backend maca LABEL "MetaX's MACA" TORCH "^\\+?(maca|metax)")
_opbuilder_entry(backend musa LABEL "Moore Threads' MUSA" TORCH "^\\+?musa")
