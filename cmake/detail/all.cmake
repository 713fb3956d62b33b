# Loads the private helpers. Nothing under detail/ is public: docs/reference.md lists what is.
include_guard(GLOBAL)
cmake_policy(VERSION 3.25...4.1)

include("${CMAKE_CURRENT_LIST_DIR}/core/files.cmake")
block(SCOPE_FOR VARIABLES)
  _opbuilder_glob_literal(folder "${CMAKE_CURRENT_LIST_DIR}")
  file(GLOB files RELATIVE "${CMAKE_CURRENT_LIST_DIR}" "${folder}/*/*.cmake")
  list(FILTER files EXCLUDE REGEX "^scripts/|/\\.")
  foreach(file IN LISTS files)
    include("${CMAKE_CURRENT_LIST_DIR}/${file}")
  endforeach()
endblock()
