# Builds in pip's, uv's or build's isolated environment, which has its own torch or none.
include_guard(GLOBAL)

function(_opbuilder_is_isolated out)
  _opbuilder_load(python)
  _opbuilder_env(path PYTHONPATH)
  if("${path}|${python_prefix}" MATCHES "/(pip-)?build-env-[^/]+|/builds-v[0-9]+/")
    set(${out} TRUE PARENT_SCOPE)
  else()
    set(${out} FALSE PARENT_SCOPE)
  endif()
endfunction()

function(_opbuilder_no_isolation_command out)
  _opbuilder_shell_join(${out} pip install --no-build-isolation "${CMAKE_SOURCE_DIR}")
  return(PROPAGATE ${out})
endfunction()

# Refuses to tie <target> to a torch that exists only for this build.
function(_opbuilder_check_isolation target)
  _opbuilder_is_isolated(isolated)
  if(NOT isolated)
    return()
  endif()
  _opbuilder_load(python torch)
  _opbuilder_no_isolation_command(fix)
  # pip hides the real environment's packages, but runs its interpreter.
  _opbuilder_installed_torch_version(installed)
  string(REGEX REPLACE "\\+.*" "" building "${torch_version}")
  if(NOT installed STREQUAL "" AND NOT installed STREQUAL building)
    _opbuilder_refuse(
      "build isolation brought torch ${building}, but ${python_prefix} has torch ${installed}.
${target} would import only with the first. Install the build's other requirements, then build without isolation.
Fix: ${fix}"
    )
  endif()
  _opbuilder_note(
    STATUS
    "the build is isolated, and its modules will import only with torch ${building}"
  )
endfunction()

# The version in the name of torch's metadata in the interpreter's own site-packages, or "".
function(_opbuilder_installed_torch_version out)
  _opbuilder_load(python)
  _opbuilder_glob(metadata "${python_site_packages}" "torch-[0-9]*-info")
  set(${out} "" PARENT_SCOPE)
  if(metadata MATCHES "/torch-([0-9][^/+;-]*)[^/]*\\.(dist|egg)-info$")
    set(${out} "${CMAKE_MATCH_1}" PARENT_SCOPE)
  endif()
endfunction()
