# Runs _runtime/probe.py, once for each state of an environment.
include_guard(GLOBAL)

# Sets <out_report> to the probe's JSON ("" if it wrote none), <out_output> to what it printed, and
# <out_status> to how it ended.
function(_opbuilder_run_probe out_report out_output out_status interpreter)
  set(key "")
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
  foreach(
    name
    IN
    ITEMS LD_LIBRARY_PATH LD_PRELOAD PYTHONPATH PYTHONHOME PYTHONNOUSERSITE PYTHONUSERBASE
  )
    _opbuilder_env(value ${name})
    string(APPEND key "|${value}")
  endforeach()

  set(${out_output} "" PARENT_SCOPE)
  set(${out_status} 0 PARENT_SCOPE)
  _opbuilder_cache_read(report python "${key}")
  if(report STREQUAL "" AND EXISTS "${_OPBUILDER_CALLERS_REPORT}")
    # The JIT loader has torch imported already. Its report is about that process, and is not kept.
    file(READ "${_OPBUILDER_CALLERS_REPORT}" report)
  elseif(report STREQUAL "")
    _opbuilder_work_dir(work)
    file(REMOVE "${work}/probe.json")
    # Only a Python that starts gets the long time that importing torch may take.
    set(check "import sys\nif sys.version_info < (3, 10): sys.exit(sys.version)")
    _opbuilder_ask(probe "${interpreter}" -B -c "${check}")
    if(probe_status STREQUAL "0")
      _opbuilder_runtime_command(script probe)
      _opbuilder_work(probe "${interpreter}" -B ${script} "${work}/probe.json")
    endif()
    set(${out_output} "${probe_output}" PARENT_SCOPE)
    set(${out_status} "${probe_status}" PARENT_SCOPE)
    if(EXISTS "${work}/probe.json")
      file(READ "${work}/probe.json" report)
    endif()
    string(JSON state ERROR_VARIABLE unreadable GET "${report}" state)
    if(unreadable)
      set(report "")
    elseif(NOT state STREQUAL "broken")
      _opbuilder_report_inputs(inputs "${report}")
      _opbuilder_cache_write(python "${key}" "${report}" ${inputs})
    endif()
  endif()
  set(${out_report} "${report}" PARENT_SCOPE)
endfunction()

# The files and folders whose change would change the probe's report.
function(_opbuilder_report_inputs out report)
  _opbuilder_env(inputs LD_LIBRARY_PATH)
  _opbuilder_env(preloaded LD_PRELOAD)
  cmake_path(CONVERT "${inputs}:${preloaded}" TO_CMAKE_PATH_LIST inputs)
  foreach(section IN ITEMS python torch)
    string(JSON depends ERROR_VARIABLE absent GET "${report}" ${section} depends)
    if(NOT absent)
      _opbuilder_json_read(part "{\"depends\":${depends}}")
      list(APPEND inputs ${part_depends})
    endif()
  endforeach()
  set(${out} ${inputs} PARENT_SCOPE)
endfunction()
