# What a compiler adds to a link by itself: its libstdc++ and its RPATH.
include_guard(GLOBAL)

# Asks <compiler> once for each state of its files. Sets <out> to the first group of <pattern> in
# its answer, or to "". These questions wait until they matter, since a search may meet hundreds.
function(_opbuilder_cached_answer out compiler pattern)
  set(key "${compiler}|${pattern}|${ARGN}")
  _opbuilder_cache_read(answer answer "${key}")
  if(answer STREQUAL "")
    _opbuilder_ask_once(asked "${compiler}" ${ARGN})
    set(answer "=")
    if(asked_output MATCHES "${pattern}")
      set(answer "=${CMAKE_MATCH_1}")
    endif()
    if(asked_status STREQUAL "0")
      _opbuilder_compiler_inputs(inputs "${compiler}")
      _opbuilder_cache_write(answer "${key}" "${answer}" ${inputs})
    endif()
  endif()
  string(SUBSTRING "${answer}" 1 -1 answer)
  set(${out} "${answer}" PARENT_SCOPE)
endfunction()

# Lowers the caller's cc_glibcxx to the library that the compiler links, which is all that its code
# can need. Red Hat's newer compilers link the system's, through a linker script, and add the rest
# statically.
function(_opbuilder_refine_glibcxx)
  _opbuilder_cached_answer(library "${cc_path}" "^(/[^\n]*)" -print-file-name=libstdc++.so)
  if(EXISTS "${library}" AND NOT IS_DIRECTORY "${library}")
    file(SIZE "${library}" size)
    if(size LESS 4096)
      file(READ "${library}" script)
      string(REGEX MATCH "/[^ ]*libstdc\\+\\+\\.so\\.6" library "${script}")
    endif()
    file(REAL_PATH "${library}" library)
    if(library MATCHES "\\.so\\.6\\.0\\.([0-9]+)$" AND CMAKE_MATCH_1 LESS cc_glibcxx)
      set(cc_glibcxx ${CMAKE_MATCH_1} PARENT_SCOPE)
    endif()
  endif()
endfunction()

# The link flag that stops <compiler> from adding an RPATH of its own, or "" if it adds none.
# Conda's GCC adds its environment's lib folder, through a specs file that its built-in specs undo.
function(_opbuilder_rpath_free_specs out compiler)
  set(${out} "" PARENT_SCOPE)
  _opbuilder_target_system(system)
  if(NOT system STREQUAL "posix")
    return()
  endif()
  _opbuilder_inspect_compiler("${compiler}")
  set(pattern "[ \"]-rpath\"?[ =]\"?([^ \"\n]+)")
  _opbuilder_cached_answer(
    cc_rpath
    "${compiler}"
    "${pattern}"
    "-###"
    -shared
    -x
    c++
    empty
  )
  if(cc_rpath STREQUAL "")
    return()
  elseif(NOT cc_id STREQUAL "GNU")
    _opbuilder_warn_of_rpath("${cc_rpath}" "${compiler}")
    return()
  endif()
  _opbuilder_stamp(stamp "${compiler}")
  string(MD5 id "${stamp}")
  _opbuilder_work_dir(work)
  if(NOT EXISTS "${work}/${id}.specs")
    _opbuilder_ask(specs "${compiler}" -dumpspecs)
    file(WRITE "${work}/${id}.specs" "${specs_output}")
  endif()
  set(${out} "-specs=${work}/${id}.specs" PARENT_SCOPE)
endfunction()

# Keeps the RPATH that <compiler> would add by itself out of links that it drives.
function(_opbuilder_drop_compiler_rpath language compiler)
  _opbuilder_rpath_free_specs(flag "${compiler}")
  if(NOT flag STREQUAL "")
    _opbuilder_genex_literal(flag "${flag}")
    target_link_options(
      OpBuilder::Torch
      INTERFACE "$<HOST_LINK:$<$<LINK_LANGUAGE:${language}>:${flag}>>"
    )
  endif()
endfunction()

# CMake leaves a folder out of the RPATH when the compiler searches it, as conda's does torch's.
# Our own targets name their folders outright. This serves the project's other ones.
function(_opbuilder_restore_implicit_rpath)
  _opbuilder_torch_libraries(library c10)
  cmake_path(GET library PARENT_PATH folder)
  foreach(implicit IN LISTS CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    if(EXISTS "${implicit}")
      file(REAL_PATH "${implicit}" implicit)
    endif()
    if(implicit STREQUAL folder)
      _opbuilder_genex_literal(folder "${folder}")
      set(plain "$<NOT:$<BOOL:$<TARGET_PROPERTY:_OPBUILDER_TARGET>>>")
      target_link_options(
        OpBuilder::Torch
        INTERFACE "$<HOST_LINK:$<${plain}:LINKER:-rpath,${folder}>>"
      )
      return()
    endif()
  endforeach()
endfunction()
