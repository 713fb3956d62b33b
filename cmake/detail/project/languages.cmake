# Hands our choices to CMake's own language support.
include_guard(GLOBAL)

# Caches <path> as <name>, unless the user has set it.
function(_opbuilder_offer name path)
  _opbuilder_read_choice(user ours ${name})
  if(user STREQUAL "")
    _opbuilder_cache_choice(${name} "${path}")
  endif()
endfunction()

function(_opbuilder_compiler_description out language)
  set(
    ${out}
    "${CMAKE_BINARY_DIR}/CMakeFiles/${CMAKE_VERSION}/CMake${language}Compiler.cmake"
    PARENT_SCOPE
  )
endfunction()

# Makes CMake detect <language>'s compiler anew if any of the programs that follow has changed.
function(_opbuilder_forget_changed_compiler language)
  _opbuilder_stamp(stamp ${ARGN})
  string(MD5 stamp "${stamp}")
  if(NOT stamp STREQUAL "$CACHE{_OPBUILDER_${language}_STAMP}")
    _opbuilder_compiler_description(file ${language})
    file(REMOVE "${file}")
    set(_OPBUILDER_${language}_STAMP ${stamp} CACHE INTERNAL "")
  endif()
endfunction()

function(_opbuilder_offer_cxx)
  _opbuilder_load(cxx)
  _opbuilder_offer(CMAKE_CXX_COMPILER "${cxx_path}")
  _opbuilder_forget_changed_compiler(CXX "${cxx_path}")
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    _opbuilder_windows_prepare_cxx("${cxx_path}")
  endif()

  _opbuilder_c_compiler_beside(c_compiler "${cxx_path}")
  if(NOT c_compiler STREQUAL "" AND NOT CMAKE_C_COMPILER_LOADED)
    _opbuilder_offer(CMAKE_C_COMPILER "${c_compiler}")
    _opbuilder_forget_changed_compiler(C "${c_compiler}")
  endif()
endfunction()
