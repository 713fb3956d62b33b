# Builds in pip's, uv's or build's isolated environment, which has its own torch or none, and is
# deleted afterwards.
_opbuilder_include(base/files base/inputs base/json base/run base/state base/struct)

# Sets <out> to the folder of that environment, or to "" if the build is not isolated.
function(_opbuilder_isolated_folder out prefix)
  _opbuilder_env(path PYTHONPATH)
  string(REPLACE "\\" "/" paths "${prefix}/|${path}")
  string(REPEAT "[a-z0-9_]" 8 random)
  set(names "(pip|pdm)-build-env-[^/]+|build-env-${random}|builds-v[0-9]+/[^/]+")
  set(${out} "" PARENT_SCOPE)
  if(paths MATCHES "([^|]*/(${names}))/")
    set(${out} "${CMAKE_MATCH_1}" PARENT_SCOPE)
  endif()
endfunction()

# Saves the struct `outside`, about the environment that the user works in, if the build is
# isolated.
function(_opbuilder_look_outside)
  _opbuilder_load_only(python executable prefix)
  _opbuilder_look_outside_of("${python_executable}" "${python_prefix}")
endfunction()

function(_opbuilder_look_outside_of interpreter prefix)
  _opbuilder_load_only(outside)
  if(outside_known OR interpreter STREQUAL "")
    return()
  endif()
  _opbuilder_isolated_folder(folder "${prefix}")
  if(folder STREQUAL "")
    return()
  endif()
  _opbuilder_first_time(first "look outside")
  if(NOT first)
    return()
  endif()
  _opbuilder_work_dir(work)
  _opbuilder_runtime_command(script isolation)
  set(arguments "${work}/outside.json" "${folder}" "${CMAKE_SOURCE_DIR}")
  _opbuilder_work(look "${interpreter}" -B ${script} ${arguments})
  if(NOT look_status STREQUAL "0")
    message(FATAL_ERROR "OpBuilder: could not look outside the isolated build:\n${look_output}")
  endif()
  file(READ "${work}/outside.json" json)
  _opbuilder_json_struct(outside "${json}")
  _opbuilder_field(in_back_end "${outside}" in_back_end)
  # uv keeps the environments of `uv run --with` in the same place, and those are the user's own.
  if(SKBUILD OR in_back_end OR NOT folder MATCHES "/builds-v")
    _opbuilder_struct(outside "${outside}" json)
    _opbuilder_store(outside "${outside}")
  endif()
endfunction()

# Sets <out> to a struct of the variables that the user's own interpreter runs with. With
# WITH_TOOLS, it also sees the isolated environment's packages.
function(_opbuilder_outside_variables out)
  _opbuilder_load(outside)
  set(PYTHONPATH "${outside_pythonpath}")
  if(ARGC EQUAL 2)
    set(PYTHONPATH "${outside_pythonpath_with_tools}")
  endif()
  _opbuilder_struct(${out} PYTHONPATH "PYTHONNOUSERSITE=${outside_no_user_site}")
  return(PROPAGATE ${out})
endfunction()
