# Code for the build machine's own CPU, and the features that a CPU needs to load it.
_opbuilder_include(base/files base/run base/state base/text explain/report targets/module
  targets/properties
)

function(_opbuilder_cpu_features out)
  _opbuilder_load(native)
  _opbuilder_load_only(python executable)
  if(python_executable STREQUAL "")
    # There is no loader to check them either, so they only tell one CPU from another.
    cmake_host_system_information(RESULT native_features QUERY PROCESSOR_DESCRIPTION)
  elseif(NOT native_known)
    _opbuilder_runtime_command(script cpu)
    _opbuilder_run(probe 60 "${python_executable}" -I -S -B ${script})
    if(NOT probe_status STREQUAL "0" OR NOT probe_output MATCHES "features: ([^\n]*)")
      _opbuilder_refuse("this CPU's features could not be read (${probe_status}):\n${probe_output}"
        FIX "build without native"
      )
    endif()
    string(REPLACE " " ";" native_features "${CMAKE_MATCH_1}")
    _opbuilder_save(native features)
  endif()
  set(${out} "${native_features}" PARENT_SCOPE)
endfunction()

# Marks a target that is native through ISAS or through a flag of the user's.
function(_opbuilder_note_native target)
  _opbuilder_get(native TARGET ${target} PROPERTY _OPBUILDER_NATIVE)
  _opbuilder_get(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  _opbuilder_target_variable(flags ${target} CMAKE_CXX_FLAGS)
  # A flag under a condition of the project's may not be in force.
  list(TRANSFORM options REPLACE "^\\$<\\$<COMPILE_LANGUAGE:[A-Z,]+>:" "")
  list(FILTER options EXCLUDE REGEX "^\\$<")
  if(native OR "${flags} ${options}" MATCHES "-m(arch|cpu)=native")
    _opbuilder_cpu_features(features)
    set_property(TARGET ${target} PROPERTY _OPBUILDER_CPU_FEATURES ${features})
    # The flag reads the same on every machine, so this is what rebuilds the objects on another.
    _opbuilder_short_hash(id "${features}")
    target_compile_definitions(${target} PRIVATE _OPBUILDER_CPU=0x${id})
  endif()
endfunction()

# The features that <target> needs, for its own code or that of a library that it links.
function(_opbuilder_needed_cpu_features out target)
  _opbuilder_link_closure(closure ${target})
  set(features "")
  foreach(item IN LISTS target closure)
    if(TARGET "${item}" AND features STREQUAL "")
      _opbuilder_get(features TARGET "${item}" PROPERTY _OPBUILDER_CPU_FEATURES)
    endif()
  endforeach()
  set(${out} "${features}" PARENT_SCOPE)
endfunction()

# The lines of a loader that refuse a lesser CPU, or "".
function(_opbuilder_loader_cpu_check out target)
  _opbuilder_needed_cpu_features(features ${target})
  set(text "")
  if(NOT features STREQUAL "")
    _opbuilder_code_for_loader(code cpu.py)
    list(JOIN features " " features)
    set(text "\n    ${code}\n    require_features(__name__, \"${features}\".split())\n")
  endif()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()
