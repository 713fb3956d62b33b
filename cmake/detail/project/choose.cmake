# The one way through: probe, then toolkit, compilers and architectures.
include_guard(GLOBAL)

# Chooses all that compiling .cu files takes, or sets <out_problem>.
function(_opbuilder_choose_cuda out_problem)
  _opbuilder_backend_problem(problem)
  if(problem STREQUAL "")
    _opbuilder_do(choose problem)
  endif()
  set(${out_problem} "${problem}" PARENT_SCOPE)
endfunction()

# Chooses the default architectures for the calling scope, or sets <out_problem>.
# A bad ambient list is a problem (archs_problem) only for a target that needs the default.
function(_opbuilder_choose_architectures out_problem)
  _opbuilder_do(default_architectures archs_pairs archs_origin archs_problem)
  set(${out_problem} "" PARENT_SCOPE)
  if(NOT archs_problem STREQUAL "" AND archs_origin STREQUAL "CMAKE_CUDA_ARCHITECTURES")
    set(${out_problem} "${archs_problem}" PARENT_SCOPE)
    return()
  elseif(NOT archs_problem STREQUAL "")
    string(REGEX MATCH "^[^\n]*" reason "${archs_problem}")
    _opbuilder_note(STATUS "passing over ${archs_origin}: ${reason}")
    set(archs_origin "torch's list")
    _opbuilder_do(fallback_architectures archs_pairs)
  endif()
  _opbuilder_cmake_architectures(archs_list ${archs_pairs})
  _opbuilder_warp_sizes(archs_warp_sizes ${archs_pairs})
  _opbuilder_save(
    archs
    pairs
    origin
    list
    problem
    warp_sizes
  )
  string(REPLACE ";" "," sizes "[${archs_warp_sizes}]")
  _opbuilder_json_object(
    json
    "list:LIST=${archs_list}"
    "found_through=${archs_origin}"
    "warp_sizes:JSON=${sizes}"
  )
  _opbuilder_record_section(architectures "${json}")
endfunction()

# Whether the user has made a choice that shows they want CUDA, so that a fallback would be wrong.
function(_opbuilder_cuda_is_insisted_on out)
  _opbuilder_load(backend)
  _opbuilder_env(forced FORCE_CUDA)
  _opbuilder_pinned_toolkit(toolkit)
  _opbuilder_pinned_sdk(sdk)
  _opbuilder_read_choice(host ours CMAKE_CUDA_HOST_COMPILER)
  if(
    forced
    OR backend_origin MATCHES "^(OPBUILDER_BACKEND|CMAKE_CUDA_COMPILER)$"
    OR (backend_ways AND NOT "${toolkit}${sdk}${host}" STREQUAL "")
  )
    set(${out} TRUE PARENT_SCOPE)
  else()
    set(${out} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Makes every choice. <need> is REQUIRED, OPTIONAL or OFF, and says how much CUDA is wanted.
#
# Sets <out_problem> if the build cannot go on, <out_cuda> if CUDA is ready to be enabled, and
# <out_why_not> to the problem that left an optional CUDA off.
function(_opbuilder_choose out_problem out_cuda out_why_not need)
  set(cuda FALSE)
  set(why_not "")
  _opbuilder_find_torch(problem)
  if(problem STREQUAL "" AND CMAKE_CXX_COMPILER_LOADED)
    _opbuilder_choose_cxx_compiler(problem)
  endif()
  if(problem STREQUAL "" AND NOT need STREQUAL "OFF")
    _opbuilder_choose_cuda(problem)
    _opbuilder_cuda_is_insisted_on(insisted)
    if(problem STREQUAL "")
      set(cuda TRUE)
      _opbuilder_choose_architectures(problem)
    elseif(need STREQUAL "OPTIONAL" AND NOT insisted)
      set(why_not "${problem}")
      set(problem "")
    endif()
  endif()
  if(problem STREQUAL "")
    _opbuilder_choose_cxx_compiler(problem)
  endif()

  if(problem STREQUAL "")
    _opbuilder_load(wheels)
    if(NOT wheels_problem STREQUAL "" AND NOT wheels_problem STREQUAL why_not)
      _opbuilder_note(WARNING "${wheels_problem}")
    endif()
    _opbuilder_watch_environment()
  endif()
  # Nothing need fit a torch that is the wrong one. A script has no target that might suit any torch.
  if(NOT problem STREQUAL "" OR CMAKE_SCRIPT_MODE_FILE)
    _opbuilder_other_torch_problem(cause)
    if(NOT cause STREQUAL "")
      set(problem "${cause}")
    endif()
  endif()
  set(${out_problem} "${problem}" PARENT_SCOPE)
  set(${out_cuda} ${cuda} PARENT_SCOPE)
  set(${out_why_not} "${why_not}" PARENT_SCOPE)
endfunction()

# The command that configures again without the user's choice in <name>, so that we choose.
function(_opbuilder_unpin_command out name)
  _opbuilder_load(python)
  set(
    command
    cmake
    -S
    "${CMAKE_SOURCE_DIR}"
    -B
    "${CMAKE_BINARY_DIR}"
  )
  set(language CUDA)
  if(name STREQUAL "CMAKE_CXX_COMPILER")
    set(language CXX)
  endif()
  if(CMAKE_${language}_COMPILER_LOADED)
    # Only a toolchain file is read before project() settles on a compiler. Dropping these entries
    # makes CMake detect the compilers again, and keeps the user's other options.
    set(entries CMAKE_PLATFORM_INFO_INITIALIZED CMAKE_C_COMPILER CMAKE_CXX_COMPILER)
    if(CMAKE_CUDA_COMPILER_LOADED)
      list(APPEND entries CMAKE_CUDA_COMPILER CMAKE_CUDA_HOST_COMPILER)
    endif()
    _opbuilder_get(help CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
    if(help STREQUAL "CUDA architectures")
      list(APPEND entries CMAKE_CUDA_ARCHITECTURES)
    endif()
    list(TRANSFORM entries PREPEND -U)
    _opbuilder_own_path(toolchain toolchains/conda.cmake)
    if(_OPBUILDER_CROSS_TOOLCHAIN)
      set(toolchain "${CMAKE_TOOLCHAIN_FILE}")
    endif()
    list(APPEND command ${entries} --toolchain "${toolchain}")
    if(NOT python_executable STREQUAL "")
      list(APPEND command "-DPython3_EXECUTABLE=${python_executable}")
    endif()
  else()
    list(APPEND command -U ${name})
  endif()
  _opbuilder_shell_join(${out} ${command})
  return(PROPAGATE ${out})
endfunction()
