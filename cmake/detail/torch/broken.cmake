# Why a torch that is installed does not import, and the command that mends it.
include_guard(GLOBAL)

# Sets <out> to the cause and the fix if an environment variable is to blame, else to "".
function(_opbuilder_blame_variables out)
  _opbuilder_load(python)
  set(${out} "" PARENT_SCOPE)
  _opbuilder_work_dir(work)
  _opbuilder_runtime_command(script blame)
  _opbuilder_work(blame "${python_executable}" -B ${script} "${work}/blame.json")
  if(blame_status STREQUAL "0")
    file(READ "${work}/blame.json" json)
    _opbuilder_json_read(blame "${json}")
    if(NOT blame_cause STREQUAL "")
      set(${out} "${blame_cause}\nFix: ${blame_fix}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

function(_opbuilder_broken_torch_problem out)
  _opbuilder_load(python)
  if(python_status MATCHES "^no answer in ([0-9]+) s")
    set(seconds ${CMAKE_MATCH_1})
    math(EXPR longer "${seconds} / 2")
    _opbuilder_export_command(fix OPBUILDER_TIMEOUT ${longer})
    set(
      ${out}
      "`import torch` did not finish in ${seconds} s in ${python_executable}.
It hangs, or lies on a slow file system. If it is only slow, allow more time.
Fix: ${fix}"
      PARENT_SCOPE
    )
    return()
  endif()

  string(STRIP "${python_output}" output)
  string(FIND "\n${output}" "\n" last_line REVERSE)
  string(SUBSTRING "${output}" ${last_line} -1 ending)
  _opbuilder_one_line(ending "${ending}")
  string(STRIP "${ending} (${python_status})" ending)

  _opbuilder_blame_variables(cause)
  if(cause STREQUAL "")
    _opbuilder_blame_wheels(cause "${ending}")
  endif()
  if(cause STREQUAL "")
    set(module "")
    if(NOT ending MATCHES "named 'torch" AND ending MATCHES "No module named '([a-z0-9_]+)'")
      set(module ${CMAKE_MATCH_1})
    endif()
    _opbuilder_reinstall_torch(fix ${module})
    set(cause "Fix: ${fix}")
  endif()
  set(${out} "`import torch` fails in ${python_executable}:\n  ${ending}\n${cause}" PARENT_SCOPE)
endfunction()
