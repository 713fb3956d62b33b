# What the scripts behind the commands of `opbuilder` share. Each takes OUTPUT and
# Python3_EXECUTABLE.
_opbuilder_include(backends/all base/state explain/installers explain/record)

# <name> decides only how a fix is worded.
macro(_opbuilder_start_command name)
  _opbuilder_register_backends()
  set(CMAKE_BINARY_DIR "${OUTPUT}")
  set(_opbuilder_subcommand ${name})
  set(_opbuilder_quiet TRUE)
endmacro()

# The start of a command that installs into the chosen environment, or "" if that is not conda's.
function(_opbuilder_own_conda_install out)
  _opbuilder_load_only(python prefix)
  set(${out} "")
  if(IS_DIRECTORY "${python_prefix}/conda-meta")
    _opbuilder_conda_install(${out})
  endif()
  return(PROPAGATE ${out})
endfunction()

# Writes the record in OUTPUT, and beside it the JSON <private>, which only that command reads.
function(_opbuilder_end_command text fix private)
  _opbuilder_write_record("${text}" "${fix}")
  file(WRITE "${OUTPUT}/private.json" "${private}")
endfunction()
