# The steps of find_package(OpBuilder) that need not run at file scope.
include_guard(GLOBAL)

# Chooses, and sets OpBuilder_FOUND and OpBuilder_CUDA_FOUND in the caller's scope.
function(_opbuilder_find_package)
  set(_opbuilder_quiet "${OpBuilder_FIND_QUIETLY}")
  set(problem "")
  set(need OFF)
  foreach(component IN LISTS OpBuilder_FIND_COMPONENTS)
    if(component STREQUAL "CUDA" AND OpBuilder_FIND_REQUIRED_CUDA)
      set(need REQUIRED)
    elseif(component STREQUAL "CUDA")
      set(need OPTIONAL)
    elseif(OpBuilder_FIND_REQUIRED_${component})
      set(
        problem
        "unknown component '${component}'. The only one is CUDA.
Fix: find_package(OpBuilder REQUIRED COMPONENTS CUDA), and name libraries in LIBRARIES"
      )
    endif()
  endforeach()
  if(problem STREQUAL "")
    _opbuilder_choose(problem cuda why_not ${need})
  endif()

  if(NOT problem STREQUAL "")
    if(OpBuilder_FIND_REQUIRED)
      _opbuilder_refuse("${problem}")
    endif()
    _opbuilder_write_record("${problem}")
    _opbuilder_verbatim(OpBuilder_NOT_FOUND_MESSAGE "${problem}")
    set(OpBuilder_FOUND FALSE)
    set(OpBuilder_CUDA_FOUND FALSE)
    return(PROPAGATE OpBuilder_FOUND OpBuilder_CUDA_FOUND OpBuilder_NOT_FOUND_MESSAGE)
  endif()

  if(NOT why_not STREQUAL "")
    _opbuilder_note(STATUS "building without the optional CUDA: ${why_not}")
    set(_OpBuilder_CUDA_FALLBACK TRUE PARENT_SCOPE)
  elseif(cuda)
    unset(_OpBuilder_CUDA_FALLBACK PARENT_SCOPE)
    set_property(GLOBAL PROPERTY _opbuilder_cuda_scope "${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  # A later call that does not mention CUDA leaves it on.
  if(cuda OR (OpBuilder_CUDA_FOUND AND CMAKE_CUDA_COMPILER_LOADED))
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
  endif()
  _opbuilder_write_record("")

  _opbuilder_load(
    python
    torch
    backend
    archs
    toolkit
  )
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
    _opbuilder_find_torch(problem)
    _opbuilder_load(backend)
    if(backend_known AND backend_ways)
      set(need REQUIRED)
    endif()
  endif()
  _opbuilder_choose(problem ${out_cuda} why_not ${need})
  if(NOT problem STREQUAL "")
    _opbuilder_refuse("${problem}")
  endif()
  _opbuilder_print_summary()
  return(PROPAGATE ${out_cuda})
endfunction()

# Lets the caller use the other modules by name.
function(_opbuilder_add_module_path)
  _opbuilder_own_path(modules modules)
  if(NOT modules IN_LIST CMAKE_MODULE_PATH)
    list(APPEND CMAKE_MODULE_PATH "${modules}")
  endif()
  return(PROPAGATE CMAKE_MODULE_PATH)
endfunction()
