# Running programs that may hang, crash or print without end.
_opbuilder_include(base/files base/inputs base/state base/struct)

# The seconds that a program gets: to answer a question, or with <kind> WORK to import or compile.
function(_opbuilder_time_limit out kind)
  _opbuilder_setting(seconds OPBUILDER_TIMEOUT 10)
  if(NOT seconds MATCHES "^[1-9][0-9]?[0-9]?[0-9]?$")
    set(bad_timeout_value "${seconds}")
    _opbuilder_save(bad_timeout value)
    set(seconds 10)
  endif()
  if(kind STREQUAL "WORK")
    math(EXPR seconds "${seconds} * 12")
  endif()
  set(${out} ${seconds} PARENT_SCOPE)
endfunction()

# Runs a command for at most <seconds>, with no input. Sets <prefix>_status (0, or what
# went wrong), <prefix>_output, and <prefix>_waited to those seconds if they ran out.
function(_opbuilder_run prefix seconds)
  _opbuilder_work_dir(work)
  if(NOT EXISTS "${work}/empty")
    file(WRITE "${work}/empty" "")
  endif()
  set(before "")
  set(after "")
  if(CMAKE_HOST_UNIX AND EXISTS /usr/bin/head)
    # CMake would keep all that is printed.
    set(before /bin/sh -c "exec \"$@\" 2>&1" sh)
    set(after COMMAND /usr/bin/head -c 1000000)
  endif()
  execute_process(
    COMMAND ${before} ${ARGN} ${after}
    WORKING_DIRECTORY "${work}"
    INPUT_FILE "${work}/empty"
    TIMEOUT ${seconds}
    RESULTS_VARIABLE status
    OUTPUT_VARIABLE output
    ERROR_VARIABLE output
  )
  list(GET status 0 status)
  set(${prefix}_waited "" PARENT_SCOPE)
  if(status MATCHES "timeout")
    set(status "no answer in ${seconds} s: see OPBUILDER_TIMEOUT")
    set(${prefix}_waited ${seconds} PARENT_SCOPE)
  elseif(status MATCHES "^(SIGPIPE|141)$")
    set(status "prints without end")
    string(SUBSTRING "${output}" 0 200 output)
  elseif(status MATCHES "^[1-9]")
    set(status "exit status ${status}")
  endif()
  set(${prefix}_status "${status}" PARENT_SCOPE)
  set(${prefix}_output "${output}" PARENT_SCOPE)
endfunction()

# Runs a command that should answer at once.
function(_opbuilder_ask prefix)
  _opbuilder_time_limit(seconds QUESTION)
  _opbuilder_run(${prefix} ${seconds} ${ARGN})
  return(PROPAGATE ${prefix}_status ${prefix}_output ${prefix}_waited)
endfunction()

# As _opbuilder_ask(), but a <program> that has hung once in this run is not waited for again.
function(_opbuilder_ask_once prefix program)
  file(REAL_PATH "${program}" key)
  string(MD5 key "${key}")
  _opbuilder_get(${prefix}_status GLOBAL PROPERTY _opbuilder_hung.${key})
  set(${prefix}_output "")
  if(${prefix}_status STREQUAL "")
    _opbuilder_ask(${prefix} "${program}" ${ARGN})
    if(${prefix}_waited)
      set_property(GLOBAL PROPERTY _opbuilder_hung.${key} "${${prefix}_status}")
    endif()
  endif()
  return(PROPAGATE ${prefix}_status ${prefix}_output)
endfunction()

# Says once that a step of several seconds is starting, if a caller has asked for that.
function(_opbuilder_announce text)
  if(_opbuilder_shows_progress AND NOT _opbuilder_quiet)
    _opbuilder_first_time(first "announce ${text}")
    if(first)
      message(STATUS "OpBuilder: ${text} (the result is cached)")
    endif()
  endif()
endfunction()

# Runs a command that imports torch or compiles.
function(_opbuilder_work prefix)
  _opbuilder_time_limit(seconds WORK)
  _opbuilder_run(${prefix} ${seconds} ${ARGN})
  return(PROPAGATE ${prefix}_status ${prefix}_output ${prefix}_waited)
endfunction()

# The words to put before a command, so that it gets the struct <variables> in its environment.
function(_opbuilder_env_command out variables)
  set(words "")
  _opbuilder_keys(names "${variables}")
  foreach(name IN LISTS names)
    _opbuilder_field(items "${variables}" ${name})
    # Item by item, since a ; would not survive in a command, nor a backslash before one.
    string(REGEX REPLACE "\\\\(;|$)" "/\\1" items "${items}")
    list(TRANSFORM items PREPEND "--modify;${name}=cmake_list_append:")
    list(APPEND words --unset=${name} ${items})
  endforeach()
  if(NOT words STREQUAL "")
    set(words "${CMAKE_COMMAND};-E;env;${words};--")
  endif()
  set(${out} "${words}" PARENT_SCOPE)
endfunction()

# Why <path> cannot be used although it was named: the verdict absent, link_loop or unreadable.
function(_opbuilder_why_absent out path)
  set(${out} absent PARENT_SCOPE)
  if(NOT IS_ABSOLUTE "${path}" OR CMAKE_HOST_WIN32)
    return()
  endif()
  _opbuilder_ask(look env LC_ALL=C /bin/ls -dL "${path}/." "${path}")
  if(look_output MATCHES "Too many levels")
    set(${out} link_loop PARENT_SCOPE)
  elseif(look_output MATCHES "Permission denied")
    set(${out} unreadable PARENT_SCOPE)
  endif()
endfunction()
