# Loads the private helpers. Nothing under detail/ is public: docs/reference.md lists what is, and
# docs/architecture.md shows how these files fit together.
cmake_policy(VERSION 3.25...4.1)

# Includes each file, named as in base/text, once. include_guard() would parse it every time.
function(_opbuilder_include)
  set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  foreach(name IN LISTS ARGN)
    get_property(included GLOBAL PROPERTY "_opbuilder:${here}/${name}" SET)
    if(NOT included)
      set_property(GLOBAL PROPERTY "_opbuilder:${here}/${name}" TRUE)
      include("${here}/${name}.cmake")
    endif()
  endforeach()
endfunction()
