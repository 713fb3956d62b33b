# Asks an interpreter about itself and its torch, once for each state of its environment.
_opbuilder_include(base/cache base/files base/inputs base/json base/run base/state base/struct
  base/systems
)

# Sets <out> to a struct of the probe's `state` (ok, broken, absent, or "" if it wrote no report),
# the structs `python` and `torch`, the `inputs` that they depend on, and how it ended: `output`,
# `status` and `waited`. The struct <variables> changes its environment.
function(_opbuilder_probe_python out interpreter variables)
  _opbuilder_env_command(env "${variables}")
  set(key "${variables}")
  foreach(
    name
    IN
    ITEMS __main__ dlls libraries requirements wheels probe
  )
    _opbuilder_runtime_file(script ${name}.py)
    file(MD5 "${script}" code)
    string(APPEND key ${code})
  endforeach()
  # The loader's cache differs between the nodes of a cluster that share one home.
  _opbuilder_stamp(stamp "${interpreter}" /etc/ld.so.cache)
  string(APPEND key "${stamp}")
  set(
    names
    LD_LIBRARY_PATH
    LD_PRELOAD
    PYTHONPATH
    PYTHONHOME
    PYTHONNOUSERSITE
    PYTHONUSERBASE
  )
  foreach(name IN LISTS names)
    _opbuilder_env(value ${name})
    if(NOT variables MATCHES "&${name}=")
      string(APPEND key "|${value}")
    endif()
  endforeach()

  set(ending "&output=&status=0&waited=")
  _opbuilder_cache_read(report python "${key}")
  if(report STREQUAL "" AND EXISTS "${_OPBUILDER_CALLERS_REPORT}")
    # The JIT loader has torch imported already. Its report is about that process, and is not kept.
    _opbuilder_read_report(report "${_OPBUILDER_CALLERS_REPORT}")
  elseif(report STREQUAL "")
    _opbuilder_work_dir(work)
    file(REMOVE "${work}/probe.json")
    # Only a Python that starts gets the long time that importing torch may take.
    set(check "import sys\nif sys.version_info < (3, 10): sys.exit(sys.version)")
    _opbuilder_ask(probe ${env} "${interpreter}" -B -c "${check}")
    if(probe_status STREQUAL "0")
      _opbuilder_announce("examining Python and its torch")
      _opbuilder_runtime_command(script probe)
      _opbuilder_work(probe ${env} "${interpreter}" -B ${script} "${work}/probe.json")
    endif()
    _opbuilder_pack(ending probe output status waited)
    _opbuilder_read_report(report "${work}/probe.json")
    _opbuilder_unpack(new "${report}")
    if(new_state MATCHES "^(ok|absent)$")
      _opbuilder_cache_write(python "${key}" "${report}" ${new_inputs})
    endif()
  endif()
  set(${out} "${report}${ending}" PARENT_SCOPE)
endfunction()

function(_opbuilder_read_report out file)
  set(json "")
  if(EXISTS "${file}")
    file(READ "${file}" json)
  endif()
  string(JSON state ERROR_VARIABLE unreadable GET "${json}" state)
  if(unreadable)
    set(state "")
  endif()
  _opbuilder_env(inputs LD_LIBRARY_PATH)
  _opbuilder_env(preloaded LD_PRELOAD)
  cmake_path(CONVERT "${inputs}:${preloaded}" TO_CMAKE_PATH_LIST inputs)
  foreach(name IN ITEMS python torch)
    set(${name} "")
    string(JSON section ERROR_VARIABLE absent GET "${json}" ${name})
    if(NOT absent AND section MATCHES "^{")
      _opbuilder_json_struct(${name} "${section}")
      _opbuilder_field(depends "${${name}}" depends)
      list(APPEND inputs ${depends})
    endif()
  endforeach()
  list(REMOVE_ITEM inputs "")
  _opbuilder_struct(${out} state python torch inputs)
  return(PROPAGATE ${out})
endfunction()

# Sets <out> to the variable that names an interpreter, or to "".
function(_opbuilder_named_interpreter out)
  set(${out} "" PARENT_SCOPE)
  foreach(name IN ITEMS Python3_EXECUTABLE Python_EXECUTABLE PYTHON_EXECUTABLE)
    if(NOT "${${name}}" MATCHES "^$|NOTFOUND$")
      set(${out} ${name} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Turns a candidate into a path that means the same interpreter in every folder and shell.
function(_opbuilder_resolve_interpreter out candidate)
  _opbuilder_locate_program(path "${candidate}")
  if(path MATCHES "/shims/[^/]+$")
    _opbuilder_time_limit(seconds QUESTION)
    execute_process(
      COMMAND "${path}" -S -c "import sys; sys.stdout.write(sys.executable)"
      WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
      TIMEOUT ${seconds}
      OUTPUT_VARIABLE real
      ERROR_QUIET
    )
    if(EXISTS "${real}")
      set(path "${real}")
    endif()
  endif()
  set(${out} "${path}" PARENT_SCOPE)
endfunction()

function(_opbuilder_is_free_threaded out)
  _opbuilder_load_only(python module_suffix)
  set(${out} FALSE PARENT_SCOPE)
  if(python_module_suffix MATCHES "\\.cp(ython-)?[0-9]+t")
    set(${out} TRUE PARENT_SCOPE)
  endif()
endfunction()

# The interpreter's import library, or with <limited> the one for every Python 3. Else "".
function(_opbuilder_python_library out limited)
  _opbuilder_load_only(python version include_dir prefixes)
  string(REPLACE . "" name "python${python_version}")
  _opbuilder_is_free_threaded(free_threaded)
  if(free_threaded)
    # It has no limited API.
    string(APPEND name t)
  elseif(limited)
    set(name python3)
  endif()
  # A venv has none of its own.
  cmake_path(GET python_include_dir PARENT_PATH base)
  list(TRANSFORM python_prefixes APPEND /libs OUTPUT_VARIABLE dirs)
  _opbuilder_library_file(${out} link ${name} "${dirs};${base}/libs")
  return(PROPAGATE ${out})
endfunction()

# The folders of the interpreter's package <name>. It is not imported, which may need a GPU.
function(_opbuilder_python_package_folders out name)
  _opbuilder_load_only(python executable)
  set(${out} "" PARENT_SCOPE)
  if(python_executable STREQUAL "")
    return()
  endif()
  string(REGEX MATCH "^([^.]*)(.*)$" ignored "${name}")
  string(REPLACE . / rest "${CMAKE_MATCH_2}")
  set(
    code
    "import importlib.util, os, sys
spec = importlib.util.find_spec(sys.argv[1])
for folder in spec and (spec.submodule_search_locations or [os.path.dirname(spec.origin)]) or []:
    print('folder', folder.replace(os.sep, '/'))"
  )
  _opbuilder_ask(locate "${python_executable}" -B -X utf8 -c "${code}" ${CMAKE_MATCH_1})
  string(REGEX MATCHALL "folder [^\r\n]+" folders "${locate_output}")
  list(TRANSFORM folders REPLACE "^folder (.*)" "\\1${rest}")
  set(${out} "${folders}" PARENT_SCOPE)
endfunction()

function(_opbuilder_package_folders out)
  _opbuilder_load_only(python site_packages)
  _opbuilder_load_only(torch root)
  cmake_path(GET torch_root PARENT_PATH beside_torch)
  set(folders ${beside_torch} ${python_site_packages})
  list(REMOVE_DUPLICATES folders)
  set(${out} "${folders}" PARENT_SCOPE)
endfunction()
