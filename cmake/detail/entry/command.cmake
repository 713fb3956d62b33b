# What the scripts behind the commands of `opbuilder` share. Each takes OUTPUT and
# Python3_EXECUTABLE.
_opbuilder_include(backends/all explain/record)

# <name> decides only how a fix is worded.
macro(_opbuilder_start_command name)
  _opbuilder_register_backends()
  set(CMAKE_BINARY_DIR "${OUTPUT}")
  set(_opbuilder_subcommand ${name})
  set(_opbuilder_quiet TRUE)
endmacro()

# Writes the record in OUTPUT, and beside it the JSON <private>, which only that command reads.
function(_opbuilder_end_command text fix private)
  _opbuilder_write_record("${text}" "${fix}")
  file(WRITE "${OUTPUT}/private.json" "${private}")
endfunction()
