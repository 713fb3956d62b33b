# Puts _runtime/compile.py, which precompiles torch's headers, before a target's compiler.
_opbuilder_include(base/cache base/files base/inputs base/json base/state explain/report
  targets/properties
)

function(_opbuilder_use_precompiled_headers target)
  _opbuilder_load(cxx jobs)
  _opbuilder_load_only(python executable)
  if(python_executable STREQUAL "")
    return()
  endif()
  # Where code is edited and reloaded, the header is written in the background. Any other build
  # ends with its command, and gives the code that a wheel would hold.
  set(reloads FALSE)
  if((_OPBUILDER_JIT AND NOT _OPBUILDER_BUILT_ONCE) OR SKBUILD_STATE STREQUAL "editable")
    set(reloads TRUE)
  endif()
  _opbuilder_setting(wanted OPBUILDER_PRECOMPILE ${reloads})
  _opbuilder_cache_root(root)
  if(_OPBUILDER_JIT_ROOT)
    set(root "${_OPBUILDER_JIT_ROOT}")
  endif()
  get_target_property(launcher ${target} CXX_COMPILER_LAUNCHER)
  get_target_property(own ${target} PRECOMPILE_HEADERS)
  _opbuilder_target_variable(compiler ${target} CMAKE_CXX_COMPILER)
  # ccache and its like would stop caching.
  if(NOT wanted OR root STREQUAL "" OR launcher OR own OR NOT compiler STREQUAL cxx_path OR WIN32)
    return()
  endif()

  _opbuilder_work_dir(work)
  _opbuilder_setting(limit OPBUILDER_CACHE_SIZE "")
  string(TOUPPER "${limit}" upper)
  if(NOT upper MATCHES "^$|^[0-9]+(\\.[0-9]+)? *[KMGT]?(I?B)?$")
    _opbuilder_refuse("OPBUILDER_CACHE_SIZE=${limit} is not a size."
      FIX "write one such as 500M or 10G"
    )
  endif()
  string(COMPARE EQUAL "${cxx_id}" GNU gcc)
  set(eager ${reloads})
  if("$ENV{CI}" AND NOT _OPBUILDER_JIT)
    set(eager FALSE)
  endif()
  set(spare_memory FALSE)
  if(jobs_spare_mib GREATER 3500)
    set(spare_memory TRUE)
  endif()
  _opbuilder_json_object(settings "cache=${root}" "limit=${limit}" "views=${work}" "gcc:BOOL=${gcc}"
    "reloads:BOOL=${reloads}" "eager:BOOL=${eager}" "spare_memory:BOOL=${spare_memory}"
  )
  file(WRITE "${work}/precompile.json" "${settings}")
  _opbuilder_runtime_command(script compile)
  set_property(
    TARGET ${target}
    PROPERTY CXX_COMPILER_LAUNCHER "${python_executable}" -S -B ${script} "${work}/precompile.json"
  )
endfunction()
