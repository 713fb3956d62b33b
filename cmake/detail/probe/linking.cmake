# What a compiler adds to a link by itself: its libstdc++ and its RPATH.
_opbuilder_include(base/cache base/files base/run base/state base/struct base/systems
  probe/compiler
)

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

# Lowers <level> to that of the libstdc++ that <compiler> links, which is all that its code can
# need. Red Hat's newer compilers link the system's, through a linker script, and add the rest
# statically.
function(_opbuilder_linked_glibcxx out compiler level)
  set(${out} ${level} PARENT_SCOPE)
  _opbuilder_cached_answer(library "${compiler}" "^(/[^\n]*)" -print-file-name=libstdc++.so)
  if(EXISTS "${library}" AND NOT IS_DIRECTORY "${library}")
    file(SIZE "${library}" size)
    if(size LESS 4096)
      file(READ "${library}" script)
      string(REGEX MATCH "/[^ ]*libstdc\\+\\+\\.so\\.6" library "${script}")
    endif()
    file(REAL_PATH "${library}" library)
    if(library MATCHES "\\.so\\.6\\.0\\.([0-9]+)$" AND CMAKE_MATCH_1 LESS level)
      set(${out} ${CMAKE_MATCH_1} PARENT_SCOPE)
    endif()
  endif()
endfunction()

# The folder that <compiler> adds to every RPATH, or "".
function(_opbuilder_compilers_rpath out compiler)
  set(${out} "")
  _opbuilder_target_system(system)
  if(system STREQUAL "posix")
    set(pattern "[ \"]-rpath\"?[ =]\"?([^ \"\n]+)")
    _opbuilder_cached_answer(${out} "${compiler}" "${pattern}" "-###" -shared -x c++ empty
    )
  endif()
  return(PROPAGATE ${out})
endfunction()

# The link flag that stops <compiler> from adding that folder, or "" if there is none.
# Conda's GCC adds its environment's lib folder, through a specs file that its built-in specs undo.
function(_opbuilder_rpath_free_specs out compiler)
  set(${out} "" PARENT_SCOPE)
  _opbuilder_compilers_rpath(folder "${compiler}")
  _opbuilder_inspect_compiler(facts "${compiler}")
  _opbuilder_field(id "${facts}" id)
  if(folder STREQUAL "" OR NOT id STREQUAL "GNU")
    return()
  endif()
  _opbuilder_stamp(stamp "${compiler}")
  string(MD5 name "${stamp}")
  _opbuilder_work_dir(work)
  if(NOT EXISTS "${work}/${name}.specs")
    _opbuilder_ask(specs "${compiler}" -dumpspecs)
    file(WRITE "${work}/${name}.specs" "${specs_output}")
  endif()
  set(${out} "-specs=${work}/${name}.specs" PARENT_SCOPE)
endfunction()

# The newest GCC for <role>. Sets <out_runtime_too_old> if the libstdc++ that loads is too old for
# any that torch accepts.
function(_opbuilder_newest_fitting_gcc out out_runtime_too_old role)
  _opbuilder_load_only(torch glibcxx min_gcc)
  _opbuilder_load_only(toolkit max_gcc)
  # The newest that conda-forge is known to carry, where nothing sets a lower limit.
  set(newest 14)
  if(role STREQUAL "host" AND toolkit_max_gcc LESS newest)
    set(newest ${toolkit_max_gcc})
  endif()
  set(${out_runtime_too_old} FALSE PARENT_SCOPE)
  if(torch_known AND torch_glibcxx)
    if(torch_glibcxx GREATER_EQUAL 32)
      math(EXPR supported "${torch_glibcxx} - 19")
    elseif(torch_glibcxx EQUAL 31)
      set(supported 12)
    else()
      math(EXPR supported "${torch_glibcxx} - 18")
    endif()
    if(supported LESS torch_min_gcc)
      set(${out_runtime_too_old} TRUE PARENT_SCOPE)
    elseif(supported LESS newest)
      set(newest ${supported})
    endif()
  endif()
  set(${out} ${newest} PARENT_SCOPE)
endfunction()
