# Another maker's SDK, with its own Clang. Each file in vendors/ names one.
_opbuilder_include(base/backends base/tables)

_opbuilder_entry(tools sdk TOOLKIT sdk COMPILER clang)
