# For the presets: sets Python3_EXECUTABLE to an interpreter with torch, and for the tests provides
# pytest. What is missing is installed in the build tree, never in the user's environment.
include("${PROJECT_SOURCE_DIR}/cmake/detail/include.cmake")
_opbuilder_include(entry/package)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Has <python>'s pip fill <folder>, and shows how far it is.
function(pip_install python folder)
  run("${python}" -I "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/support/install.py" "${folder}" "${python}" -m pip install --disable-pip-version-check ${ARGN})
endfunction()

function(provide_torch)
  set(CMAKE_DISABLE_FIND_PACKAGE_Torch TRUE)
  set(_opbuilder_shows_progress TRUE)
  _opbuilder_choose_python(choice)
  _opbuilder_unpack(python "${choice}")
  if(NOT python_state STREQUAL "absent" OR python_origin MATCHES "^option:")
    _opbuilder_decide(torch)
    _opbuilder_refuse_if("${torch_problem}")
    set(Python3_EXECUTABLE "${python_executable}" PARENT_SCOPE)
    return()
  endif()

  # The presets' build folders share it.
  cmake_path(REPLACE_FILENAME PROJECT_BINARY_DIR env OUTPUT_VARIABLE venv)
  if(NOT EXISTS "${venv}/complete")
    message(STATUS "${python_executable} has no torch: installing one in ${venv} (about 6 GB)")
    run("${python_executable}" -m venv --clear "${venv}")
    pip_install("${venv}/bin/python" "${venv}" torch numpy)
    file(TOUCH "${venv}/complete")
  endif()
  set(Python3_EXECUTABLE "${venv}/bin/python" PARENT_SCOPE)
endfunction()

function(provide_pytest)
  set(folder "${PROJECT_BINARY_DIR}/pytest")
  execute_process(
    COMMAND
      "${CMAKE_COMMAND}" -E env --modify "PYTHONPATH=path_list_append:${folder}"
      "${Python3_EXECUTABLE}" -B -c "import pytest, elftools, pip, pyproject_hooks, rattler, yaml"
    RESULT_VARIABLE missing
    ERROR_QUIET
  )
  if(missing)
    message(STATUS "Installing pytest and what the tests import in ${folder}")
    # A venv of its own brings pip, which the user's environment may lack.
    run("${Python3_EXECUTABLE}" -m venv --clear "${folder}-installer")
    pip_install("${folder}-installer/bin/python" "${folder}" --quiet --upgrade --target "${folder}" pytest pip pyelftools pyproject-hooks py-rattler pyyaml)
  endif()
endfunction()

provide_torch()
if(_OPBUILDER_SET_UP STREQUAL "tests")
  provide_pytest()
endif()
