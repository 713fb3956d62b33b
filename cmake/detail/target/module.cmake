# What makes a target a Python module: its name, its loader, and the check that it loads.
include_guard(GLOBAL)

function(_opbuilder_make_module target name bare)
  _opbuilder_load(python headers)
  _opbuilder_python_include_dirs(dirs)
  if(dirs STREQUAL "")
    _opbuilder_no_python_h_problem(problem)
    _opbuilder_refuse("${problem}")
  endif()
  if(NOT headers_pybind11_warning STREQUAL "")
    _opbuilder_note(WARNING "${headers_pybind11_warning}")
  endif()

  string(REGEX MATCH "[^.]+$" leaf "${name}")
  set(suffix "${python_module_suffix}")
  if(NOT bare)
    # The second dot hides the binary from Python's own search.
    string(PREPEND suffix .opbuilder)
  endif()
  set_target_properties(
    ${target}
    PROPERTIES
      PREFIX ""
      OUTPUT_NAME ${leaf}
      SUFFIX "${suffix}"
      DEBUG_POSTFIX ""
      DEFINE_SYMBOL ""
      _OPBUILDER_MODULE "${name}"
  )
  target_compile_definitions(
    ${target}
    PRIVATE TORCH_EXTENSION_NAME=${leaf} TORCH_API_INCLUDE_EXTENSION_H
  )
  _opbuilder_link(${target} OpBuilder::TorchPython)

  if(NOT bare)
    _opbuilder_work_dir(work)
    set(loader "${work}/loaders/${target}/$<CONFIG>/${leaf}.py")
    set_property(TARGET ${target} PROPERTY _OPBUILDER_LOADER "${loader}")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${loader}")
  endif()
endfunction()

# Writes the loader. It goes beside the binary only after a link, so its stamp is that binary's.
function(_opbuilder_generate_loader target uses_cuda)
  get_property(loader TARGET ${target} PROPERTY _OPBUILDER_LOADER)
  if("${loader}" STREQUAL "")
    return()
  endif()
  _opbuilder_load(python torch)
  cmake_path(GET loader STEM leaf)
  if(NOT uses_cuda)
    set(torch_cuda "")
  endif()
  _opbuilder_json_string(version_literal "${torch_version}")
  _opbuilder_json_string(cuda_literal "${torch_cuda}")
  file(READ "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../scripts/loader.py.in" text)
  string(CONFIGURE "${text}" text @ONLY)
  file(GENERATE OUTPUT "${loader}" CONTENT "${text}")
endfunction()

# Refuses two modules that would be written to one file, such as a._C and b._C in one directory.
function(_opbuilder_check_module_clash target)
  get_target_property(name ${target} OUTPUT_NAME)
  get_target_property(folder ${target} LIBRARY_OUTPUT_DIRECTORY)
  if(NOT folder)
    get_target_property(folder ${target} BINARY_DIR)
  endif()
  _opbuilder_first_time(first "module ${folder}/${name}")
  if(NOT first)
    _opbuilder_refuse(
      "${target} is the second module named ${name} in ${folder}.
Fix: set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${target})"
    )
  endif()
endfunction()

function(_opbuilder_add_after_link target)
  _opbuilder_load(python)
  get_property(module TARGET ${target} PROPERTY _OPBUILDER_MODULE)
  get_property(loader TARGET ${target} PROPERTY _OPBUILDER_LOADER)
  _opbuilder_setting(verify OPBUILDER_VERIFY ON)

  set(arguments "")
  if(loader)
    list(APPEND arguments "-DLOADER=${loader}")
  endif()
  if(verify AND NOT CMAKE_CROSSCOMPILING)
    list(
      APPEND arguments
      "-DPYTHON=${python_executable}"
      "-DDRIVER_STUB=$<TARGET_PROPERTY:${target},_OPBUILDER_DRIVER_STUB>"
    )
  endif()
  if(NOT arguments STREQUAL "")
    cmake_path(
      SET script
      NORMALIZE
      "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../scripts/after_link.cmake"
    )
    add_custom_command(
      TARGET ${target}
      POST_BUILD
      COMMAND
        "${CMAKE_COMMAND}" "-DBINARY=$<TARGET_FILE:${target}>" "-DMODULE=${module}" ${arguments} -P
        "${script}"
      VERBATIM
    )
  endif()
endfunction()
