# Loads the private helpers. Nothing under detail/ is public: docs/reference.md lists what is, and
# docs/architecture.md shows how these files fit together.
cmake_policy(VERSION 3.25...4.1)

# Includes each file, named as in base/text, once. include_guard() would parse it every time.
function(_opbuilder_include)
  foreach(name IN LISTS ARGN)
    set(file "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}.cmake")
    get_property(included GLOBAL PROPERTY "_opbuilder_included.${file}" SET)
    if(NOT included)
      set_property(GLOBAL PROPERTY "_opbuilder_included.${file}" TRUE)
      include("${file}")
    endif()
  endforeach()
endfunction()
