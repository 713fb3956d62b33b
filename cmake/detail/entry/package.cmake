# The steps of find_package(OpBuilder) and of TorchExtension that need not run at file scope.
_opbuilder_include(backends/all base/backends base/files base/state base/text choose/toolkit
  choose/torch enable/commit explain/explain explain/record explain/report explain/summary
  probe/sanitizers targets/toolkit targets/torch
)

_opbuilder_register_backends()

# Nothing need fit a torch that is the wrong one, so that takes the place of the problem in the
# variable <_problem>. A script has no target that might suit any torch.
function(_opbuilder_blame_isolation _problem)
  if(NOT ${_problem} STREQUAL "" OR CMAKE_SCRIPT_MODE_FILE)
    _opbuilder_other_torch_problem(cause)
    if(NOT cause STREQUAL "")
      set(${_problem} "${cause}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Makes every choice for a build, as _opbuilder_decide() does. <need> is its DEVICE, and more of its
# options may follow.
function(_opbuilder_decide_build prefix need)
  _opbuilder_decide(it CXX DEVICE ${need} ${ARGN})
  if(it_problem STREQUAL "")
    _opbuilder_damaged_wheel(damaged)
    if(NOT damaged STREQUAL "" AND NOT damaged STREQUAL it_device_problem)
      _opbuilder_report_notes("${damaged}&level=WARNING")
    endif()
    _opbuilder_watch_environment()
    _opbuilder_sanitizer_libraries(ignored it_problem)
  endif()
  _opbuilder_blame_isolation(it_problem)
  foreach(name IN ITEMS problem device device_problem)
    set(${prefix}_${name} "${it_${name}}" PARENT_SCOPE)
  endforeach()
endfunction()

# Chooses, and sets OpBuilder_FOUND and OpBuilder_<component>_FOUND in the caller's scope.
function(_opbuilder_find_package)
  set(_opbuilder_quiet "${OpBuilder_FIND_QUIETLY}")
  set(why_text "")
  set(need_CUDA OFF)
  set(need_SYCL OFF)
  foreach(component IN LISTS OpBuilder_FIND_COMPONENTS)
    if(component MATCHES "^(CUDA|SYCL)$" AND OpBuilder_FIND_REQUIRED_${component})
      set(need_${component} REQUIRED)
    elseif(component MATCHES "^(CUDA|SYCL)$")
      set(need_${component} OPTIONAL)
    elseif(OpBuilder_FIND_REQUIRED_${component})
      set(why_text "unknown component '${component}'. The only ones are CUDA and SYCL.")
      set(
        why_fix
        "find_package(OpBuilder REQUIRED COMPONENTS CUDA), and name libraries in LIBRARIES"
      )
    endif()
  endforeach()
  set(intel_device FALSE)
  set(intel_device_problem "")
  if(why_text STREQUAL "" AND need_SYCL)
    # First, so that its host compiler can become the C++ compiler.
    _opbuilder_decide(intel DEVICE ${need_SYCL} LANGUAGE SYCL)
    _opbuilder_blame_isolation(intel_problem)
    _opbuilder_explain(why "${intel_problem}")
  endif()
  if(why_text STREQUAL "")
    _opbuilder_decide_build(build ${need_CUDA})
    _opbuilder_explain(why "${build_problem}")
  endif()

  if(NOT why_text STREQUAL "")
    if(OpBuilder_FIND_REQUIRED)
      _opbuilder_refuse("${why_text}" FIX "${why_fix}")
    endif()
    _opbuilder_write_record("${why_text}" "${why_fix}")
    _opbuilder_with_fix(whole "${why_text}" "${why_fix}")
    _opbuilder_verbatim(OpBuilder_NOT_FOUND_MESSAGE "${whole}")
    set(OpBuilder_FOUND FALSE)
    set(OpBuilder_CUDA_FOUND FALSE)
    set(OpBuilder_SYCL_FOUND FALSE PARENT_SCOPE)
    return(PROPAGATE OpBuilder_FOUND OpBuilder_CUDA_FOUND OpBuilder_NOT_FOUND_MESSAGE)
  endif()

  if(NOT intel_device_problem STREQUAL "")
    _opbuilder_explain(why "${intel_device_problem}")
    _opbuilder_note(STATUS "building without the optional SYCL: ${why_text}" FIX "${why_fix}")
    set(_OpBuilder_SYCL_FALLBACK TRUE PARENT_SCOPE)
  elseif(intel_device)
    unset(_OpBuilder_SYCL_FALLBACK PARENT_SCOPE)
  endif()
  _opbuilder_load_only(sycl)
  if(sycl_known)
    set(OpBuilder_SYCL_FOUND TRUE PARENT_SCOPE)
  else()
    set(OpBuilder_SYCL_FOUND FALSE PARENT_SCOPE)
  endif()

  if(NOT build_device_problem STREQUAL "")
    _opbuilder_explain(why "${build_device_problem}")
    _opbuilder_note(STATUS "building without the optional CUDA: ${why_text}" FIX "${why_fix}")
    set(_OpBuilder_CUDA_FALLBACK TRUE PARENT_SCOPE)
  elseif(build_device)
    unset(_OpBuilder_CUDA_FALLBACK PARENT_SCOPE)
    set_property(GLOBAL PROPERTY _opbuilder_cuda_scope "${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  # A later call that does not mention CUDA leaves it on.
  if(build_device OR (OpBuilder_CUDA_FOUND AND CMAKE_CUDA_COMPILER_LOADED))
    set(OpBuilder_CUDA_FOUND TRUE PARENT_SCOPE)
  else()
    set(OpBuilder_CUDA_FOUND FALSE PARENT_SCOPE)
  endif()
  set(OpBuilder_FOUND TRUE PARENT_SCOPE)
  _opbuilder_print_summary()
endfunction()

# Defines the imported targets, and sets the result variables in the caller's scope.
# <cuda> says whether CUDA is enabled there.
function(_opbuilder_publish cuda)
  _opbuilder_define_torch_targets()
  if(cuda)
    _opbuilder_define_torch_cuda_target()
  elseif(OpBuilder_SYCL_FOUND)
    _opbuilder_call_step(define_runtime)
  endif()
  _opbuilder_write_record()

  _opbuilder_load_only(python executable)
  _opbuilder_load_only(torch version cuda)
  _opbuilder_load_only(backend name)
  _opbuilder_load_only(toolkit root version)
  _opbuilder_load_only(archs warp_sizes)
  set(OpBuilder_BACKEND "${backend_name}")
  set(OpBuilder_TOOLKIT_ROOT "${toolkit_root}")
  set(OpBuilder_TOOLKIT_VERSION "${toolkit_version}")
  set(OpBuilder_WARP_SIZES "${archs_warp_sizes}")
  _opbuilder_record_path(OpBuilder_RECORD)
  set(OpBuilder_PYTHON_EXECUTABLE "${python_executable}")
  set(OpBuilder_TORCH_VERSION "${torch_version}")
  set(OpBuilder_TORCH_CUDA_VERSION "${torch_cuda}")
  return(
    PROPAGATE
      OpBuilder_BACKEND
      OpBuilder_TOOLKIT_ROOT
      OpBuilder_TOOLKIT_VERSION
      OpBuilder_WARP_SIZES
      OpBuilder_RECORD
      OpBuilder_PYTHON_EXECUTABLE
      OpBuilder_TORCH_VERSION
      OpBuilder_TORCH_CUDA_VERSION
  )
endfunction()

# Makes the choices for TorchExtension, or refuses. Sets <out_cuda> if CUDA is enabled and fits.
function(_opbuilder_require_torch out_cuda)
  set(_opbuilder_quiet "${OpBuilder_FIND_QUIETLY}")
  set(need OFF)
  # CUDA that the project enabled for other ends, or that fell back, is not ours to check.
  if(CMAKE_CUDA_COMPILER_LOADED AND NOT _OpBuilder_CUDA_FALLBACK)
    _opbuilder_decide(ignored)
    _opbuilder_load_only(backend language)
    if(backend_language STREQUAL "CUDA")
      set(need REQUIRED)
    endif()
  endif()
  _opbuilder_decide_build(build ${need})
  _opbuilder_refuse_if("${build_problem}")
  _opbuilder_print_summary()
  set(${out_cuda} ${build_device} PARENT_SCOPE)
endfunction()

# Lets the caller use the other modules by name.
function(_opbuilder_add_module_path)
  _opbuilder_own_path(modules modules)
  if(NOT modules IN_LIST CMAKE_MODULE_PATH)
    list(APPEND CMAKE_MODULE_PATH "${modules}")
  endif()
  return(PROPAGATE CMAKE_MODULE_PATH)
endfunction()
