# What a target gets at the call that makes it. finish.cmake has the rest.
_opbuilder_include(base/systems base/text targets/architectures targets/finish targets/libraries
  targets/library_names targets/options targets/sources targets/stable targets/windows_dlls
)

# Makes the target from the caller's arg_* variables. <type> is MODULE, SHARED or STATIC.
function(_opbuilder_start_target target type)
  add_library(${target} ${type})
  set_target_properties(
    ${target}
    PROPERTIES
      POSITION_INDEPENDENT_CODE ON
      LINKER_LANGUAGE CXX
      # We link the CUDA runtime that torch loads.
      CUDA_RUNTIME_LIBRARY None
      _OPBUILDER_TARGET TRUE
      _OPBUILDER_NO_OPENMP "${arg_NO_OPENMP}"
      _OPBUILDER_DESTINATION "${arg_DESTINATION}"
      _OPBUILDER_SYCL_OPTIONS "${arg_SYCL_OPTIONS}"
  )
  if(NOT DEFINED CMAKE_CXX_SCAN_FOR_MODULES)
    # Under C++20 the scan would preprocess torch's headers once more.
    set_property(TARGET ${target} PROPERTY CXX_SCAN_FOR_MODULES OFF)
  endif()
  if(arg_SEPARABLE_COMPILATION)
    set_property(TARGET ${target} PROPERTY CUDA_SEPARABLE_COMPILATION ON)
  endif()
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    _opbuilder_windows_start_target(${target} ${type})
  endif()

  if(DEFINED arg_TORCH_STABLE_ABI)
    _opbuilder_use_stable_abi(${target} "${arg_TORCH_STABLE_ABI}")
  endif()

  _opbuilder_add_sources(${target} arg_SOURCES)
  foreach(dir IN LISTS arg_INCLUDE_DIRECTORIES)
    if(NOT dir MATCHES "\\$<")
      cmake_path(ABSOLUTE_PATH dir NORMALIZE)
      _opbuilder_genex_literal(dir "${dir}")
      set(dir "$<BUILD_INTERFACE:${dir}>")
    endif()
    target_include_directories(${target} PUBLIC "${dir}")
  endforeach()
  _opbuilder_add_definitions(${target} arg_DEFINITIONS)
  foreach(language IN ITEMS C CXX CUDA)
    _opbuilder_add_options(${target} ${language} arg_${language}_OPTIONS)
    _opbuilder_add_default_optimisation(${target} ${language} "${arg_${language}_OPTIONS}")
  endforeach()
  _opbuilder_start_architectures(${target} "${arg_CUDA_ARCHITECTURES}")

  _opbuilder_add_libraries(${target} arg_LIBRARIES)
  if(arg_WITH_CUDA AND NOT _OpBuilder_CUDA_FALLBACK)
    _opbuilder_link_cuda(${target})
  endif()
  if(arg_WITH_SYCL AND NOT _OpBuilder_SYCL_FALLBACK)
    _opbuilder_link_sycl(${target} RUNTIME)
  endif()
  _opbuilder_link(${target} OpBuilder::Torch)

  cmake_language(EVAL CODE "cmake_language(DEFER CALL _opbuilder_look_up_library_names ${target})")
  set_property(GLOBAL APPEND PROPERTY _opbuilder_unfinished ${target})
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _opbuilder_finish_targets)
endfunction()
