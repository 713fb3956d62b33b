# What one C++ compiler is, as it tells it.
include_guard(GLOBAL)

# The compiler that a command such as "ccache g++ -m64" or /usr/lib/ccache/g++ ends up running.
function(_opbuilder_real_compiler out command)
  _opbuilder_forward_slashes(command "${command}")
  if(EXISTS "${command}")
    set(words "${command}")
  else()
    separate_arguments(words UNIX_COMMAND "${command}")
  endif()
  set(launchers "(^|/)(s?ccache|distcc|icecc)(\\.exe)?$")
  list(FILTER words EXCLUDE REGEX "${launchers}")
  set(${out} "" PARENT_SCOPE)
  if(words STREQUAL "")
    return()
  endif()
  list(GET words 0 program)
  _opbuilder_locate_program(path "${program}")
  if(IS_DIRECTORY "${path}")
    # nvcc's -ccbin may name a folder.
    _opbuilder_glob(inside "${path}" g++ cl.exe)
    string(REGEX MATCH "^[^;]+" path "${inside}")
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

# The C compiler that goes with the C++ <compiler>, or "".
function(_opbuilder_c_compiler_beside out compiler)
  cmake_path(GET compiler FILENAME name)
  string(REPLACE "clang++" clang name "${name}")
  string(REPLACE "g++" gcc name "${name}")
  string(REPLACE "c++" cc name "${name}")
  cmake_path(REPLACE_FILENAME compiler "${name}" OUTPUT_VARIABLE path)
  if(NOT EXISTS "${path}" OR path STREQUAL compiler)
    set(path "")
  endif()
  set(${out} "${path}" PARENT_SCOPE)
endfunction()

# N of the newest GLIBCXX_3.4.N that the headers of libstdc++ <release> may call for.
function(_opbuilder_glibcxx_of_release out release)
  # Each release since GCC 10 added one version, and 13.2 another.
  set(level "")
  if(release GREATER_EQUAL 13)
    math(EXPR level "${release} + 19")
  elseif(NOT release STREQUAL "")
    math(EXPR level "${release} + 18")
  endif()
  set(${out} "${level}" PARENT_SCOPE)
endfunction()

# Sets <out> to a JSON object of what <compiler> is, or of its `fault`.
function(_opbuilder_posix_ask_compiler out compiler)
  _opbuilder_work_dir(work)
  if(NOT EXISTS "${work}/identify.cpp")
    file(WRITE "${work}/identify.cpp" "#include <cstddef>\n#include <climits>\n")
  endif()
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
    _opbuilder_glibcxx_of_release(glibcxx "${_GLIBCXX_RELEASE}")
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
  )
  return(PROPAGATE ${out})
endfunction()

# The files whose change may change what <compiler> does.
function(_opbuilder_compiler_inputs out compiler)
  cmake_path(GET compiler PARENT_PATH bin)
  set(${out} "${compiler}" "${bin}/../conda-meta" "${bin}/../include" PARENT_SCOPE)
endfunction()

# Names the conda packages that make up <compiler>, or else the compiler itself.
function(_opbuilder_compiler_identity out compiler)
  set(${out} "${compiler}" PARENT_SCOPE)
  if(compiler MATCHES "^(.*)/bin/([^/]*-conda[^/]*-c\\+\\+)$")
    set(name "${CMAKE_MATCH_2}")
    _opbuilder_glob_literal(prefix "${CMAKE_MATCH_1}")
    file(GLOB packages "${prefix}/conda-meta/*_linux-*.json")
    list(TRANSFORM packages REPLACE ".*/" "")
    list(FILTER packages INCLUDE REGEX "^(gcc|gxx|sysroot)")
    if(packages MATCHES "gxx_impl")
      set(${out} "${name};${packages}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Sets cc_path, cc_label, and cc_id, cc_fault and the other fields of its system's ask_compiler.
function(_opbuilder_inspect_compiler cc_path)
  # Most of a machine's environments hold one of a few compilers.
  _opbuilder_compiler_identity(identity "${cc_path}")
  string(MD5 identity "${identity}")
  _opbuilder_get(facts GLOBAL PROPERTY _opbuilder_compiler.${identity})
  file(MD5 "${CMAKE_CURRENT_FUNCTION_LIST_FILE}" code)
  _opbuilder_target_system(system)
  string(APPEND code ${system})
  if(facts STREQUAL "")
    _opbuilder_cache_read(facts compiler "${code}${cc_path}")
  endif()
  if(facts STREQUAL "")
    cmake_language(CALL _opbuilder_${system}_ask_compiler facts "${cc_path}")
    if(facts MATCHES "\"fault\":null")
      _opbuilder_compiler_inputs(inputs "${cc_path}")
      _opbuilder_cache_write(compiler "${code}${cc_path}" "${facts}" ${inputs})
    endif()
  endif()
  if(facts MATCHES "\"fault\":null")
    set_property(GLOBAL PROPERTY _opbuilder_compiler.${identity} "${facts}")
  endif()
  _opbuilder_json_read(cc "${facts}")
  string(REPLACE GNU GCC name "${cc_id}")
  string(STRIP "${name} ${cc_version}" cc_label)
  list(TRANSFORM cc_fields PREPEND cc_)
  return(PROPAGATE cc_path cc_label ${cc_fields})
endfunction()
