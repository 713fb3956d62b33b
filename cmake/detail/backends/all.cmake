# Registers every back end and vendor. Those that are refused come last.
_opbuilder_include(base/files)

function(_opbuilder_register_backends)
  _opbuilder_own_path(detail cmake/detail)
  _opbuilder_glob_literal(pattern "${detail}")
  file(GLOB files RELATIVE "${detail}" "${pattern}/backends/*/backend.cmake")
  file(GLOB vendors RELATIVE "${detail}" "${pattern}/backends/*/vendors/[!.]*.cmake")
  list(APPEND files ${vendors})
  list(TRANSFORM files REPLACE "\\.cmake$" "")
  _opbuilder_include(backends/nvcc/backend ${files} backends/unsupported)
endfunction()
