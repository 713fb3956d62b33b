# The imported targets for the toolkit's components, and OpBuilder::TorchCUDA.
_opbuilder_include(base/backends base/state base/tables base/text probe/components probe/torch
  targets/compiler_options targets/import_libraries targets/windows_options
)

# Defines <namespace>::<component> for each component that was found.
function(_opbuilder_define_toolkit_targets namespace)
  _opbuilder_load(toolkit)
  set(names ${toolkit_found})
  list(REMOVE_ITEM names nvcc crt)
  foreach(name IN LISTS names)
    _opbuilder_load_entry(part component ${name} needs)
    set(target ${namespace}::${name})
    if(NOT TARGET ${target})
      add_library(${target} INTERFACE IMPORTED GLOBAL)
    endif()
    set(libraries "")
    set(options "")
    foreach(needed IN LISTS name part_needs)
      _opbuilder_linkable(library "${toolkit_${needed}_library}")
      list(APPEND libraries ${library})
    endforeach()
    if(name STREQUAL "cuda_driver" AND libraries MATCHES "/libcuda\\.[^/]*$")
      _opbuilder_link_without_rpath(options "${libraries}")
      set(libraries "")
    endif()
    # Not SYSTEM, because CPATH and -I in CXXFLAGS would then bring another toolkit in first.
    set_target_properties(
      ${target}
      PROPERTIES
        SYSTEM OFF
        INTERFACE_INCLUDE_DIRECTORIES "${toolkit_includes}"
        INTERFACE_LINK_LIBRARIES "${libraries}"
        INTERFACE_LINK_OPTIONS "${options}"
    )
  endforeach()
endfunction()

# Link options for a stub. As a link library, CMake would put its folder in the RPATH.
function(_opbuilder_link_without_rpath out library)
  _opbuilder_genex_literal(library "${library}")
  set(${out} "$<HOST_LINK:LINKER:--no-as-needed>" "$<HOST_LINK:$<1:${library}>>" PARENT_SCOPE)
endfunction()

# Needs the toolkit to be chosen. May be called again once there is a compiler.
function(_opbuilder_define_torch_cuda_target)
  _opbuilder_define_toolkit_targets(OpBuilder)
  if(NOT TARGET OpBuilder::TorchCUDA)
    add_library(OpBuilder::TorchCUDA INTERFACE IMPORTED GLOBAL)
    _opbuilder_call_step(define_runtime)
    target_link_libraries(OpBuilder::TorchCUDA INTERFACE OpBuilder::cudart OpBuilder::Torch)
    target_compile_definitions(OpBuilder::TorchCUDA INTERFACE OPBUILDER_WITH_CUDA=1)
  endif()
  _opbuilder_has_device_compiler(has_compiler)
  if(has_compiler)
    _opbuilder_first_time(first "device compiler options")
    if(first)
      _opbuilder_call_step(define_compiler)
      _opbuilder_mangle_as_torch(OpBuilder::Torch CUDA)
    endif()
  endif()
endfunction()

function(_opbuilder_define_half_macros)
  foreach(part IN ITEMS HALF_OPERATORS HALF_CONVERSIONS HALF2_OPERATORS BFLOAT16_CONVERSIONS)
    target_compile_definitions(
      OpBuilder::TorchCUDA
      INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:__CUDA_NO_${part}__>"
    )
  endforeach()
endfunction()

function(_opbuilder_cuda_define_runtime)
  _opbuilder_torch_libraries(libraries torch_cuda c10_cuda)
  target_link_libraries(OpBuilder::TorchCUDA INTERFACE ${libraries})
  _opbuilder_define_half_macros()
  target_compile_options(
    OpBuilder::TorchCUDA
    INTERFACE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--expt-relaxed-constexpr>"
  )
  _opbuilder_windows_cuda_options()
endfunction()
