# Where Windows keeps programs.
include_guard(GLOBAL)

# Matches patterns under both Program Files, unless the project has switched system paths off.
function(_opbuilder_program_files_glob out)
  set(matches "")
  if(NOT DEFINED CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OR CMAKE_FIND_USE_CMAKE_SYSTEM_PATH)
    _opbuilder_env(programs ProgramFiles)
    if(programs STREQUAL "")
      set(programs "C:/Program Files")
    endif()
    _opbuilder_forward_slashes(programs "${programs}")
    _opbuilder_glob(matches "${programs}" ${ARGN})
    _opbuilder_glob(more "${programs} (x86)" ${ARGN})
    list(APPEND matches ${more})
  endif()
  set(${out} "${matches}" PARENT_SCOPE)
endfunction()
