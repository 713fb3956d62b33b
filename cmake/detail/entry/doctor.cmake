# For `opbuilder doctor` and its like: looks at the environment as a configure run would, but lists
# candidates after the winner too.
#
# Also takes SCOPE: torch (with the GPUs), toolkit (whatever the torch) or all.
cmake_minimum_required(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../include.cmake")
_opbuilder_include(base/backends base/files base/inputs base/json base/run base/state enable/commit
  entry/command entry/examine explain/installers
)

_opbuilder_start_command(doctor)
if(NOT SCOPE STREQUAL "all")
  # These commands are about the interpreter.
  set(CMAKE_DISABLE_FIND_PACKAGE_Torch TRUE)
endif()

# One of our toolchain files says which machine the build is for. Another's may not run in a script.
_opbuilder_own_path(toolchains toolchains)
file(REAL_PATH "${toolchains}" toolchains)
_opbuilder_env(toolchain CMAKE_TOOLCHAIN_FILE)
if(SCOPE STREQUAL "all" AND IS_ABSOLUTE "${toolchain}" AND EXISTS "${toolchain}")
  file(REAL_PATH "${toolchain}" toolchain)
  cmake_path(IS_PREFIX toolchains "${toolchain}" ours)
  if(ours)
    include("${toolchain}")
  endif()
endif()

if(SCOPE STREQUAL "toolkit")
  _opbuilder_decide(it ALL TORCH OFF COMPONENTS nvcc)
else()
  _opbuilder_decide(it)
  if(SCOPE STREQUAL "all" AND it_problem STREQUAL "")
    _opbuilder_examine_build(it_problem)
  elseif(SCOPE STREQUAL "all")
    # The rest can still be listed, though not judged against torch.
    _opbuilder_decide(ignored ALL TORCH OFF COMPONENTS nvcc)
    _opbuilder_decide(ignored ALL TORCH OFF CXX)
  endif()
  _opbuilder_load_only(backend language)
  if(NOT backend_language STREQUAL "SYCL")
    _opbuilder_call_step(find_gpus ignored)
  endif()
endif()
_opbuilder_keep_brief(why "${it_problem}")

_opbuilder_pip(pip install)
_opbuilder_own_conda_install(conda)
_opbuilder_get(blocked GLOBAL PROPERTY _opbuilder_blocked)
_opbuilder_get(briefs GLOBAL PROPERTY _opbuilder_record.briefs)
_opbuilder_get(notes GLOBAL PROPERTY _opbuilder_record.other_notes)
_opbuilder_time_limit(seconds WORK)
_opbuilder_json_object(private "pip=${pip}" "conda=${conda}" "blocked:LIST=${blocked}"
  "briefs:JSON={${briefs}}" "notes:JSON=[${notes}]" seconds:JSON=${seconds}
)
_opbuilder_end_command("${why_text}" "${why_fix}" "${private}")
