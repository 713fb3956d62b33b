# Puts _runtime/launcher, which trims sources and calls ccache, before a target's compilers.
_opbuilder_include(base/cache base/files base/inputs base/json base/state explain/report)

# Sets <out> to the launcher's settings, as JSON. <work> is a folder of the build's own.
function(_opbuilder_launcher_settings out work reloads)
  _opbuilder_setting(trim OPBUILDER_TRIM ON)
  string(TOUPPER "${trim}" trim)
  if(trim MATCHES "^(1|YES|TRUE|Y)$")
    set(trim ON)
  elseif(trim MATCHES "^(0|NO|FALSE|N)$")
    set(trim OFF)
  elseif(NOT trim MATCHES "^(ON|OFF|COMPARE)$")
    _opbuilder_refuse("OPBUILDER_TRIM=${trim} is none of ON, OFF and COMPARE."
      FIX "set it to one of those"
    )
  endif()
  _opbuilder_setting(limit OPBUILDER_CACHE_SIZE "")
  string(TOUPPER "${limit}" upper)
  if(NOT upper MATCHES "^$|^[0-9]+(\\.[0-9]+)? *[KMGT]?(I?B)?$")
    _opbuilder_refuse("OPBUILDER_CACHE_SIZE=${limit} is not a size."
      FIX "write one such as 500M or 10G"
    )
  endif()
  _opbuilder_cache_root(root)
  _opbuilder_load_only(cxx path)
  _opbuilder_load_only(python prefix)
  set(provisioned "")
  if(NOT root STREQUAL "")
    _opbuilder_glob(provisioned "${root}" "provisioned/ccache-*/bin")
  endif()
  set(ccache ccache-NOTFOUND)
  find_program(
    ccache
    ccache
    PATHS "${python_prefix}/bin"
    ENV PATH
    ${provisioned}
    NO_CACHE
    NO_DEFAULT_PATH
    NO_CMAKE_FIND_ROOT_PATH
  )
  if(NOT ccache)
    set(ccache "")
  endif()
  _opbuilder_json_object(${out} "trim=${trim}" "cache=${root}" "limit=${limit}" "work=${work}"
    "compiler=${cxx_path}" "ccache=${ccache}" "reloads:BOOL=${reloads}"
  )
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_use_launcher target)
  _opbuilder_load_only(python executable)
  if(python_executable STREQUAL "" OR NOT CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux")
    return()
  endif()
  _opbuilder_work_dir(work)
  _opbuilder_first_time(first "launcher settings")
  if(first)
    set(reloads FALSE)
    if((_OPBUILDER_JIT AND NOT _OPBUILDER_BUILT_ONCE) OR SKBUILD_STATE STREQUAL "editable")
      set(reloads TRUE)
    endif()
    _opbuilder_launcher_settings(settings "${work}" ${reloads})
    _opbuilder_write_if_changed("${work}/launcher.json" "${settings}")
    string(JSON trim GET "${settings}" trim)
    set_property(GLOBAL PROPERTY _opbuilder_trim ${trim})
  endif()
  get_property(trim GLOBAL PROPERTY _opbuilder_trim)
  if(NOT trim STREQUAL "ON")
    # So that another mode compiles everything again.
    set_property(TARGET ${target} APPEND PROPERTY COMPILE_DEFINITIONS _OPBUILDER_TRIM_${trim})
  endif()
  _opbuilder_runtime_command(script launcher.compile)

  foreach(language IN ITEMS CXX CUDA)
    _opbuilder_get(launcher TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER)
    # It goes last, but for a ccache. Any other launcher of the user's expects the real command.
    set(ccache "")
    if(launcher MATCHES "(^|[;/])ccache$")
      list(POP_BACK launcher ccache)
    endif()
    if(launcher MATCHES "(/nvcc-threads|;-allow-unsupported-compiler)$" OR launcher STREQUAL "")
      list(
        APPEND launcher
        "${python_executable}"
        -ISB
        ${script}
        "${work}/launcher.json"
        ${ccache}
      )
      set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER "${launcher}")
    endif()
  endforeach()
endfunction()
