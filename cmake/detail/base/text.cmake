# Quoting for each language that user text passes through, and the gist of a tool's output.
_opbuilder_include(base/systems)

# Joins the arguments into one command, for a POSIX shell or for Windows's cmd.
function(_opbuilder_shell_join out)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "")
  set(command "")
  _opbuilder_target_system(system)
  foreach(word IN LISTS arg_UNPARSED_ARGUMENTS)
    if(word MATCHES "^[-A-Za-z0-9_./=:+,@%]+$" AND NOT "${system}${word}" MATCHES "^windows.*%")
      # It needs no quotes.
    elseif(system STREQUAL "windows")
      string(REGEX REPLACE "(\\\\+)(\"|$)" "\\1\\1\\2" word "${word}")
      string(REPLACE "\"" "\"\"" word "${word}")
      # cmd expands %NAME% even between quotes.
      string(REPLACE "%" "\"^%\"" word "${word}")
      set(word "\"${word}\"")
    else()
      string(REPLACE "'" "'\\''" word "${word}")
      set(word "'${word}'")
    endif()
    string(APPEND command " ${word}")
  endforeach()
  string(STRIP "${command}" command)
  set(${out} "${command}" PARENT_SCOPE)
endfunction()

# The command that sets an environment variable.
function(_opbuilder_export_command out name value)
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    set(${out} "set \"${name}=${value}\"" PARENT_SCOPE)
  else()
    _opbuilder_shell_join(value "${value}")
    set(${out} "export ${name}=${value}" PARENT_SCOPE)
  endif()
endfunction()

# Makes <text> literal inside a generator expression.
function(_opbuilder_genex_literal out text)
  string(REPLACE ">" "$<ANGLE-R>" text "${text}")
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Appends a set() command to the script in the variable <_script>.
function(_opbuilder_append_setting _script _name _value)
  set(${_script} "${${_script}}set(${_name} [======[${_value}]======])\n" PARENT_SCOPE)
endfunction()

# Makes <text> survive nvcc, which splits values at commas and then hands them to a shell
# inside double quotes. Each of the two takes one level of backslashes.
function(_opbuilder_nvcc_literal out text)
  if(CMAKE_HOST_WIN32)
    # There is no such shell here.
    string(REPLACE "\\" "\\\\" text "${text}")
  else()
    string(REPLACE "\\" "\\\\\\\\" text "${text}")
    string(REGEX REPLACE "([$`])" "\\\\\\\\\\1" text "${text}")
  endif()
  string(REPLACE "," "\\," text "${text}")
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# CMake reflows a message unless its lines are indented, which would break tables and commands.
function(_opbuilder_verbatim out text)
  string(REPLACE "\n" "\n " text " OpBuilder: ${text}")
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

function(_opbuilder_major_minor out version)
  string(REGEX MATCH "^[0-9]+(\\.[0-9]+)?" version "${version}")
  set(${out} "${version}" PARENT_SCOPE)
endfunction()

# The line of a tool's output that says what went wrong.
function(_opbuilder_first_error out output)
  if(NOT output MATCHES "[^\n]*(error|fatal|undefined|cannot)[^\n]*")
    string(REGEX MATCH "[^\n]+" ignored "${output}")
  endif()
  # A linker starts with its own path, which may fill the line.
  string(REGEX REPLACE "^/[^:]*/(ld[^/:]*: )(/[^:]*/)?" "\\1" line "${CMAKE_MATCH_0}")
  _opbuilder_one_line(${out} "${line}")
  return(PROPAGATE ${out})
endfunction()

# A tool's output as a short line of valid UTF-8, whatever bytes it printed.
function(_opbuilder_one_line out text)
  string(SUBSTRING "${text}" 0 400 text)
  # The bytes that continue a character, and those that start one of two bytes and of three.
  string(
    ASCII 91 128 45 191 93
    tail
  )
  string(
    ASCII 91 194 45 223 93
    two
  )
  string(
    ASCII 91 225 45 236 93
    three
  )
  string(REGEX REPLACE "[\t\r\n]+" " " text "${text}")
  set(line "")
  while(text MATCHES "^([ -~]+|${two}${tail}|${three}${tail}${tail}|(.))(.*)$")
    if("${CMAKE_MATCH_2}" STREQUAL "")
      string(APPEND line "${CMAKE_MATCH_1}")
    else()
      string(APPEND line "?")
    endif()
    set(text "${CMAKE_MATCH_3}")
  endwhile()
  string(STRIP "${line}" line)
  set(${out} "${line}" PARENT_SCOPE)
endfunction()

# A short name that changes with <text>.
function(_opbuilder_short_hash out text)
  string(MD5 hash "${text}")
  string(SUBSTRING ${hash} 0 8 ${out})
  return(PROPAGATE ${out})
endfunction()
