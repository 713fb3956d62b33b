# Results of slow probes, kept between build folders.
#
# An entry is a checksum, the list of files that it depends on, and a value. The checksum covers
# the value and the state of those files, so a stale entry and a damaged one are both misses.
_opbuilder_include(base/files base/inputs base/run base/state base/systems base/trust)

# Sets <out> to the part of the way to <root> that any user can change, or to "". What is stored
# there decides what is run.
function(_opbuilder_check_cache out root)
  set(probes "${root}/probes")
  # First, or another user could make it after the check. file(MAKE_DIRECTORY) stops on failure.
  if(NOT IS_DIRECTORY "${probes}" AND CMAKE_HOST_WIN32)
    _opbuilder_run(mkdir 30 "${CMAKE_COMMAND}" -E make_directory "${probes}")
  elseif(NOT IS_DIRECTORY "${probes}")
    _opbuilder_run(mkdir 30 sh -c "umask o-w && mkdir -p \"$0\"" "${probes}")
  endif()
  file(REAL_PATH "${root}" real)
  _opbuilder_open_to_all(open strange "${root};${real};${probes}" FALSE)
  set(part "")
  if(NOT strange STREQUAL "")
    cmake_path(GET strange PARENT_PATH part)
  elseif(NOT open STREQUAL "")
    list(GET open 0 part)
  elseif(CMAKE_HOST_UNIX)
    execute_process(
      COMMAND find -L "${probes}" -perm -002
      OUTPUT_VARIABLE found
      ERROR_QUIET
      TIMEOUT 30
    )
    set_property(GLOBAL PROPERTY _opbuilder_open_probes "${found}")
  endif()
  set(${out} "${part}" PARENT_SCOPE)
endfunction()

# The user's cache folder, or "" if there is none that can be trusted.
function(_opbuilder_cache_root out)
  _opbuilder_load(cache)
  if(NOT cache_known)
    set(default "")
    if(IS_ABSOLUTE "$ENV{XDG_CACHE_HOME}")
      set(default "$ENV{XDG_CACHE_HOME}/opbuilder")
    elseif(CMAKE_HOST_WIN32 AND IS_ABSOLUTE "$ENV{LOCALAPPDATA}")
      set(default "$ENV{LOCALAPPDATA}/opbuilder")
    elseif(IS_ABSOLUTE "$ENV{HOME}")
      set(default "$ENV{HOME}/.cache/opbuilder")
    endif()
    _opbuilder_setting(cache_root OPBUILDER_CACHE_DIR "${default}")
    set(cache_open "")
    if(NOT cache_root STREQUAL "")
      cmake_path(ABSOLUTE_PATH cache_root BASE_DIRECTORY "${CMAKE_BINARY_DIR}")
      _opbuilder_forward_slashes(cache_root "${cache_root}")
      _opbuilder_check_cache(cache_open "${cache_root}")
    endif()
    _opbuilder_save(cache root open)
  endif()
  if(NOT cache_open STREQUAL "")
    set(cache_root "")
  endif()
  set(${out} "${cache_root}" PARENT_SCOPE)
endfunction()

# Where the entry for <key> lies: in the build tree, and in the user's cache if there is one.
function(_opbuilder_cache_paths out_local out_shared kind key)
  string(SHA1 name "2|${key}")
  _opbuilder_work_dir(work)
  set(${out_local} "${work}/probes/${kind}-${name}" PARENT_SCOPE)
  _opbuilder_cache_root(root)
  set(${out_shared} "" PARENT_SCOPE)
  if(NOT root STREQUAL "")
    set(${out_shared} "${root}/probes/${kind}-${name}" PARENT_SCOPE)
  endif()
endfunction()

# Sets <out> to the stored value, or to "" on a miss.
function(_opbuilder_cache_read out kind key)
  set(${out} "" PARENT_SCOPE)
  _opbuilder_cache_paths(local shared ${kind} "${key}")
  _opbuilder_get(open GLOBAL PROPERTY _opbuilder_open_probes)
  foreach(path IN ITEMS "${local}" "${shared}")
    string(FIND "${open}" "${path}\n" is_open)
    if(is_open GREATER -1 OR NOT EXISTS "${path}" OR IS_DIRECTORY "${path}")
      continue()
    endif()
    file(READ "${path}" entry)
    if(entry MATCHES "^([0-9a-f]+)\n([^\n]*)\n(.*)$")
      set(stored "${CMAKE_MATCH_1}")
      set(value "${CMAKE_MATCH_3}")
      _opbuilder_stamp(stamp ${CMAKE_MATCH_2})
      string(SHA1 checksum "${stamp}${value}")
      if(checksum STREQUAL stored)
        set(${out} "${value}" PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
endfunction()

# Stores <value> until one of the files that follow changes. A read-only or full cache is no error.
function(_opbuilder_cache_write kind key value)
  _opbuilder_cache_paths(local shared ${kind} "${key}")
  _opbuilder_stamp(stamp ${ARGN})
  string(SHA1 checksum "${stamp}${value}")
  file(WRITE "${local}" "${checksum}\n${ARGN}\n${value}")
  if(shared STREQUAL "")
    return()
  endif()

  # A copy keeps its mode, whatever the umask.
  file(CHMOD "${local}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  # Other processes read the entry, so it appears whole or not at all.
  string(RANDOM LENGTH 16 writer)
  string(MD5 writer "${local}${writer}")
  file(COPY_FILE "${local}" "${shared}.${writer}" RESULT failed)
  if(NOT failed)
    file(RENAME "${shared}.${writer}" "${shared}" RESULT failed)
  endif()
  if(failed)
    file(REMOVE "${shared}.${writer}")
  endif()
endfunction()
