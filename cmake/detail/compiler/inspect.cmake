# What one C++ compiler is, as it tells it.
include_guard(GLOBAL)

# The compiler that a command such as "ccache g++ -m64" or /usr/lib/ccache/g++ ends up running.
function(_opbuilder_real_compiler out command)
  if(EXISTS "${command}")
    set(words "${command}")
  else()
    separate_arguments(words UNIX_COMMAND "${command}")
  endif()
  set(launchers "(^|/)(s?ccache|distcc|icecc)$")
  list(FILTER words EXCLUDE REGEX "${launchers}")
  set(${out} "" PARENT_SCOPE)
  if(words STREQUAL "")
    return()
  endif()
  list(GET words 0 program)
  _opbuilder_locate_program(path "${program}")
  if(IS_DIRECTORY "${path}")
    # nvcc's -ccbin may name a folder.
    _opbuilder_locate_program(path "${path}/g++")
  endif()

  cmake_path(GET path FILENAME name)
  _opbuilder_path_folders(others)
  list(TRANSFORM others APPEND "/${name}")
  foreach(candidate IN LISTS path others)
    if(NOT path STREQUAL "" AND EXISTS "${candidate}")
      file(REAL_PATH "${candidate}" real)
      if(NOT real MATCHES "${launchers}")
        set(${out} "${candidate}" PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
endfunction()

# N of the newest GLIBCXX_3.4.N that code from <compiler> may need, or "" for another C++ library.
function(_opbuilder_needed_glibcxx out compiler release)
  set(${out} "" PARENT_SCOPE)
  if(release STREQUAL "")
    return()
  endif()
  # Each release since GCC 10 added one version, and 13.2 another.
  if(release GREATER_EQUAL 13)
    math(EXPR level "${release} + 19")
  else()
    math(EXPR level "${release} + 18")
  endif()
  # It cannot need more than the library that it links: Red Hat's newer compilers link the
  # system's, through a linker script, and add the rest statically.
  _opbuilder_ask(library "${compiler}" -print-file-name=libstdc++.so)
  string(STRIP "${library_output}" library)
  if(IS_ABSOLUTE "${library}" AND EXISTS "${library}")
    file(SIZE "${library}" size)
    if(size LESS 4096)
      file(READ "${library}" script)
      string(REGEX MATCH "/[^ ]*libstdc\\+\\+\\.so\\.6" library "${script}")
    endif()
    file(REAL_PATH "${library}" library)
    if(library MATCHES "\\.so\\.6\\.0\\.([0-9]+)$" AND CMAKE_MATCH_1 LESS level)
      set(level ${CMAKE_MATCH_1})
    endif()
  endif()
  set(${out} ${level} PARENT_SCOPE)
endfunction()

function(_opbuilder_ask_compiler out compiler)
  _opbuilder_work_dir(work)
  file(WRITE "${work}/identify.cpp" "#include <cstddef>\n#include <climits>\n")
  _opbuilder_ask_once(macros "${compiler}" -E -dM identify.cpp)
  foreach(
    name
    IN
    ITEMS
      __GNUC__
      __GNUC_MINOR__
      __clang_major__
      __clang_minor__
      _GLIBCXX_RELEASE
      __GLIBC_MINOR__
      _LIBCPP_VERSION
  )
    set(${name} "")
    if(macros_output MATCHES "#define ${name} ([0-9]+)")
      set(${name} ${CMAKE_MATCH_1})
    endif()
  endforeach()

  set(id "")
  set(version "")
  set(fault "")
  set(machine "")
  set(rpath "")
  if(NOT macros_status STREQUAL "0")
    _opbuilder_first_error(error "${macros_output}")
    string(STRIP "does not run (${macros_status}) ${error}" fault)
  elseif(__clang_major__)
    set(id Clang)
    set(version ${__clang_major__}.${__clang_minor__})
  elseif(__GNUC__)
    set(id GNU)
    set(version ${__GNUC__}.${__GNUC_MINOR__})
  else()
    set(fault "is neither GCC nor Clang")
  endif()
  set(glibcxx "")
  if(fault STREQUAL "")
    if(macros_output MATCHES "#define __(x86_64|aarch64)__ ")
      set(machine ${CMAKE_MATCH_1})
    endif()
    _opbuilder_needed_glibcxx(glibcxx "${compiler}" "${_GLIBCXX_RELEASE}")
    _opbuilder_ask(link "${compiler}" "-###" -shared identify.cpp)
    if(link_output MATCHES "[ \"]-rpath\"?[ =]\"?([^ \"\n]+)")
      set(rpath "${CMAKE_MATCH_1}")
    endif()
  endif()
  _opbuilder_json_object(
    ${out}
    "id=${id}"
    "version=${version}"
    "fault=${fault}"
    "machine=${machine}"
    "glibcxx=${glibcxx}"
    "glibc_minor=${__GLIBC_MINOR__}"
    "libcxx:BOOL=${_LIBCPP_VERSION}"
    "rpath=${rpath}"
  )
  return(PROPAGATE ${out})
endfunction()

# The files whose change may change what <compiler> does.
function(_opbuilder_compiler_inputs out compiler)
  cmake_path(GET compiler PARENT_PATH bin)
  set(${out} "${compiler}" "${bin}/../conda-meta" "${bin}/../include" PARENT_SCOPE)
endfunction()

# Sets cc_id, cc_version, cc_label, cc_fault and the other fields of _opbuilder_ask_compiler.
function(_opbuilder_inspect_compiler compiler)
  file(MD5 "${CMAKE_CURRENT_FUNCTION_LIST_FILE}" code)
  _opbuilder_cache_read(facts compiler "${code}${compiler}")
  if(facts STREQUAL "")
    _opbuilder_ask_compiler(facts "${compiler}")
    if(facts MATCHES "\"fault\":null")
      _opbuilder_compiler_inputs(inputs "${compiler}")
      _opbuilder_cache_write(compiler "${code}${compiler}" "${facts}" ${inputs})
    endif()
  endif()
  _opbuilder_json_read(cc "${facts}")
  string(REPLACE GNU GCC name "${cc_id}")
  string(STRIP "${name} ${cc_version}" cc_label)
  list(TRANSFORM cc_fields PREPEND cc_)
  return(PROPAGATE cc_label ${cc_fields})
endfunction()

# The link flag that stops <compiler> from adding an RPATH of its own, or "" if it adds none.
# Conda's GCC adds its environment's lib folder, through a specs file that its built-in specs undo.
function(_opbuilder_rpath_free_specs out compiler)
  set(${out} "" PARENT_SCOPE)
  _opbuilder_inspect_compiler("${compiler}")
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
