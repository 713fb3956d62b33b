# What makes a target a Python module: its name and its loader.
_opbuilder_include(base/files base/json base/state base/struct base/systems explain/explain
  explain/report probe/headers probe/torch targets/claims targets/libraries targets/native
  targets/windows_dlls
)

function(_opbuilder_require_python caller)
  _opbuilder_load_only(python state)
  if(python_state STREQUAL "libtorch")
    _opbuilder_struct(problem code=needs_python "what=${caller}")
    _opbuilder_refuse_if("${problem}")
  endif()
endfunction()

function(_opbuilder_module_suffix out target)
  _opbuilder_load_only(python module_suffix)
  _opbuilder_get(limited TARGET ${target} PROPERTY _OPBUILDER_LIMITED_API)
  if(limited)
    _opbuilder_system_fact(python_module_suffix limited_suffix)
  endif()
  set(${out} "${python_module_suffix}" PARENT_SCOPE)
endfunction()

function(_opbuilder_make_module target name bare)
  _opbuilder_load(headers)
  _opbuilder_python_include_dirs(dirs)
  if(dirs STREQUAL "")
    _opbuilder_refuse_if("&code=no_python_h")
  endif()
  _opbuilder_get(stable TARGET ${target} PROPERTY _OPBUILDER_STABLE_ABI)
  _opbuilder_get(limited TARGET ${target} PROPERTY _OPBUILDER_LIMITED_API)
  if(stable OR limited)
    # Torch's bindings fit one torch and one Python.
    target_include_directories(${target} SYSTEM PRIVATE ${dirs})
  else()
    _opbuilder_link(${target} OpBuilder::TorchPython)
    if(NOT headers_other_pybind11 STREQUAL "")
      _opbuilder_report_notes("&code=other_pybind11&level=WARNING")
    endif()
  endif()

  string(REGEX MATCH "[^.]+$" leaf "${name}")
  _opbuilder_module_suffix(suffix ${target})
  if(NOT bare)
    # The dash and the extra dot keep Python and packaging tools from taking it for the module.
    string(PREPEND suffix -native.opbuilder)
  endif()
  set_target_properties(
    ${target}
    PROPERTIES
      PREFIX ""
      OUTPUT_NAME ${leaf}
      SUFFIX "${suffix}"
      DEBUG_POSTFIX ""
      DEFINE_SYMBOL ""
      _OPBUILDER_MODULE "${name}"
  )
  target_compile_definitions(
    ${target}
    PRIVATE TORCH_EXTENSION_NAME=${leaf} TORCH_API_INCLUDE_EXTENSION_H
  )

  if(NOT bare)
    _opbuilder_work_dir(work)
    set(loader "${work}/loaders/${target}/$<CONFIG>/${leaf}.py")
    set_property(TARGET ${target} PROPERTY _OPBUILDER_LOADER "${loader}")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${loader}.in")
  endif()
  _opbuilder_add_claims_step(${target})
endfunction()

# The lines of a loader that open the binary `path` as `library`.
function(_opbuilder_posix_loader_opening out target)
  set(
    ${out}
    "try:
        library = ctypes.CDLL(path, mode=sys.getdlopenflags())
    except OSError as error:
        raise ImportError(str(error), name=__name__, path=path) from None"
    PARENT_SCOPE
  )
endfunction()

# A script's code for the body of a loader's function. A loader stands alone, so it gets a copy.
function(_opbuilder_code_for_loader out name)
  _opbuilder_runtime_file(script ${name})
  file(READ "${script}" text)
  string(REGEX REPLACE "\n+if __name__.*" "\n" text "${text}")
  string(REGEX REPLACE "\n([^\n])" "\n    \\1" text "${text}")
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Writes the loader. It goes beside the binary only after a link, so its stamp is that binary's.
function(_opbuilder_generate_loader target uses_runtime)
  _opbuilder_get(loader TARGET ${target} PROPERTY _OPBUILDER_LOADER)
  if("${loader}" STREQUAL "")
    return()
  endif()
  _opbuilder_load_only(python version)
  _opbuilder_load_only(torch version cxx11_abi)
  _opbuilder_load_only(backend runtime)
  cmake_path(GET loader STEM leaf)
  set(runtime "")
  if(uses_runtime)
    _opbuilder_torch_runtime(runtime)
  endif()
  _opbuilder_get(stable_abi TARGET ${target} PROPERTY _OPBUILDER_STABLE_ABI)
  _opbuilder_get(limited_api TARGET ${target} PROPERTY _OPBUILDER_LIMITED_API)
  _opbuilder_module_suffix(suffix ${target})
  _opbuilder_json_string(version_literal "${torch_version}")
  _opbuilder_json_string(runtime_literal "${runtime}")
  _opbuilder_loader_cpu_check(cpu_check ${target})
  _opbuilder_code_for_loader(fit_check fit.py)
  _opbuilder_code_for_loader(claims_check claims.py)
  _opbuilder_target_system(system)
  cmake_language(CALL _opbuilder_${system}_loader_opening opening ${target})
  _opbuilder_detail_file(template templates/loader.py.in)
  file(READ "${template}" text)
  string(CONFIGURE "${text}" text @ONLY)
  file(GENERATE OUTPUT "${loader}.in" CONTENT "${text}")
endfunction()

# Refuses two modules that would be written to one file, such as a._C and b._C in one directory.
function(_opbuilder_check_module_clash target)
  get_target_property(name ${target} OUTPUT_NAME)
  get_target_property(folder ${target} LIBRARY_OUTPUT_DIRECTORY)
  if(NOT folder)
    get_target_property(folder ${target} BINARY_DIR)
  endif()
  _opbuilder_first_time(first "module ${folder}/${name}")
  if(NOT first)
    _opbuilder_refuse("${target} is the second module named ${name} in ${folder}."
      FIX "set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${target})"
    )
  endif()
endfunction()

function(_opbuilder_record_module target uses_cuda closure)
  foreach(
    name
    IN
    ITEMS _OPBUILDER_MODULE _OPBUILDER_DESTINATION _OPBUILDER_DLL_DIRS PREFIX OUTPUT_NAME SUFFIX
  )
    _opbuilder_get(${name} TARGET ${target} PROPERTY ${name})
  endforeach()
  _opbuilder_needed_cpu_features(features ${target})
  set(gpu_code "")
  set(sycl_code "")
  foreach(item IN LISTS target closure)
    if(TARGET "${item}")
      _opbuilder_get(pairs TARGET "${item}" PROPERTY _OPBUILDER_PAIRS)
      list(APPEND gpu_code ${pairs})
      _opbuilder_get(names TARGET "${item}" PROPERTY _OPBUILDER_SYCL_CODE)
      list(APPEND sycl_code ${names})
    endif()
  endforeach()
  list(TRANSFORM gpu_code REPLACE "^.*/" "")
  list(REMOVE_DUPLICATES gpu_code)
  list(REMOVE_DUPLICATES sycl_code)
  _opbuilder_json_object(module "name=${_OPBUILDER_MODULE}" "target=${target}"
    "binary=${_OPBUILDER_DESTINATION}/${PREFIX}${OUTPUT_NAME}${SUFFIX}" "cuda:BOOL=${uses_cuda}"
    "cpu_features:LIST=${features}" "gpu_code:LIST=${gpu_code}"
    "sycl_code:LIST=${sycl_code}" "dll_dirs:LIST=${_OPBUILDER_DLL_DIRS}"
  )
  _opbuilder_keep_once(modules ${target} "${module}")
endfunction()
