# The steps after a link: the check that the binary loads, and a module's stubs.
_opbuilder_include(base/files base/inputs base/run base/state explain/explain explain/record
  probe/isolation probe/sanitizers targets/stable
)

# The words to put before a step that loads a binary into Python. It may be given WITH_TOOLS.
function(_opbuilder_loading_command out)
  _opbuilder_sanitizer_variables(variables)
  _opbuilder_load_only(python origin)
  if(python_origin STREQUAL "outside")
    _opbuilder_outside_variables(more ${ARGN})
    string(APPEND variables "${more}")
  endif()
  _opbuilder_env_command(${out} "${variables}")
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_add_after_link target)
  _opbuilder_load_only(python state executable)
  _opbuilder_get(module TARGET ${target} PROPERTY _OPBUILDER_MODULE)
  _opbuilder_get(loader TARGET ${target} PROPERTY _OPBUILDER_LOADER)
  _opbuilder_setting(verify OPBUILDER_VERIFY ON)

  _opbuilder_symbol_check_arguments(arguments ${target})
  if(loader)
    list(APPEND arguments "-DLOADER=${loader}")
  endif()
  # The JIT loader imports it next.
  if(CMAKE_CROSSCOMPILING OR _OPBUILDER_JIT)
    set(verify OFF)
  endif()
  if(verify AND python_state STREQUAL "libtorch")
    if(CMAKE_HOST_UNIX AND EXISTS /usr/bin/ldd)
      list(APPEND arguments -DLDD=/usr/bin/ldd)
    endif()
  elseif(verify)
    _opbuilder_record_path(record)
    list(
      APPEND arguments
      "-DPYTHON=${python_executable}"
      "-DRECORD=${record}"
      "-DDRIVER_STUB=$<TARGET_PROPERTY:${target},_OPBUILDER_DRIVER_STUB>"
      "-DDLL_DIRS=$<GENEX_EVAL:$<TARGET_PROPERTY:${target},_OPBUILDER_BUILD_DLL_DIRS>>"
    )
  endif()
  if(NOT arguments STREQUAL "")
    _opbuilder_detail_file(script verify/after_link.cmake)
    _opbuilder_loading_command(env)
    add_custom_command(
      TARGET ${target}
      POST_BUILD
      COMMAND
        ${env} "${CMAKE_COMMAND}" "-DBINARY=$<TARGET_FILE:${target}>" "-DMODULE=${module}"
        ${arguments} -P "${script}"
      VERBATIM
    )
  endif()
endfunction()

function(_opbuilder_add_stubs target destination)
  _opbuilder_load_only(python executable)
  _opbuilder_loading_command(env WITH_TOOLS)
  _opbuilder_run(tool 60 ${env} "${python_executable}" -B -c "import pybind11_stubgen")
  if(NOT tool_status STREQUAL "0")
    _opbuilder_refuse_if("&code=no_stubgen" "${target}: ")
  endif()
  get_target_property(name ${target} OUTPUT_NAME)
  _opbuilder_runtime_command(script stubs)
  add_custom_command(
    TARGET ${target}
    POST_BUILD
    COMMAND ${env} "${python_executable}" -B ${script} "$<TARGET_FILE_DIR:${target}>" ${name}
    VERBATIM
  )
  install(FILES "$<TARGET_FILE_DIR:${target}>/${name}.pyi" DESTINATION "${destination}")
endfunction()
