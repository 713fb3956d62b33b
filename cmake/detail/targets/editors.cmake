# A compile_commands.json that clangd reads. CMake has no step after it writes the file, so the
# build completes it.
_opbuilder_include(base/files base/json base/state)

function(_opbuilder_serve_editors targets)
  _opbuilder_load_only(python executable)
  if(python_executable STREQUAL "" OR WIN32 OR NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
    return()
  endif()
  # CMake leaves it empty, unless the user has chosen.
  if("${CMAKE_EXPORT_COMPILE_COMMANDS}" STREQUAL "")
    set_property(TARGET ${targets} PROPERTY EXPORT_COMPILE_COMMANDS ON)
  elseif(NOT CMAKE_EXPORT_COMPILE_COMMANDS)
    return()
  endif()
  _opbuilder_work_dir(work)
  _opbuilder_load_only(toolkit version includes)
  _opbuilder_json_object(json "system:LIST=${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}"
    "cuda:LIST=${toolkit_includes};${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}"
    "cuda_version=${toolkit_version}"
  )
  _opbuilder_write_if_changed("${work}/clangd.json" "${json}")
  if(_OPBUILDER_JIT OR TARGET opbuilder_compile_commands)
    # The loader completes its own copy.
    return()
  endif()

  set(database "${CMAKE_BINARY_DIR}/compile_commands.json")
  _opbuilder_runtime_command(script clangd)
  # Each configure run writes the database anew.
  file(TOUCH "${work}/configured")
  add_custom_command(
    OUTPUT "${work}/clangd.done"
    COMMAND "${python_executable}" -ISB ${script} "${database}" "${database}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${work}/clangd.done"
    DEPENDS "${work}/configured"
    COMMENT "Completing compile_commands.json for clangd"
    VERBATIM
  )
  add_custom_target(opbuilder_compile_commands DEPENDS "${work}/clangd.done")
  foreach(target IN LISTS targets)
    add_dependencies(${target} opbuilder_compile_commands)
  endforeach()
endfunction()
