# Loads the private helpers. Nothing under detail/ is public: docs/reference/ lists what is, and
# docs/architecture.md shows how these files fit together.
cmake_policy(VERSION 3.25...4.1)

# Includes each file, named as in base/text, once. include_guard() would parse it every time.
function(_opbuilder_include)
  set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  foreach(name IN LISTS ARGN)
    # An empty function is the mark: it is global as a property is, and if() can test it directly.
    if(NOT COMMAND "_opbuilder:${here}/${name}")
      function("_opbuilder:${here}/${name}")
      endfunction()
      include("${here}/${name}.cmake")
    endif()
  endforeach()
endfunction()
