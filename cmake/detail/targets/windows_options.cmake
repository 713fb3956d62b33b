# The options that torch's headers and libraries need from MSVC.
_opbuilder_include(base/state base/systems base/text explain/report probe/msvc_environment
  probe/python probe/torch targets/compiler_options targets/import_libraries
)

# Sets <out> to the flag that makes the compiler call the OpenMP runtime that torch has loaded.
function(_opbuilder_windows_openmp_flag out)
  _opbuilder_load_only(torch openmp)
  set(${out} /openmp PARENT_SCOPE)
  if(torch_openmp MATCHES "/libomp[^/]*$")
    # Intel's runtime also has the entry points of Microsoft's, but LLVM's has not.
    set(${out} /openmp:llvm PARENT_SCOPE)
  endif()
endfunction()

# As _opbuilder_posix_torch_options().
function(_opbuilder_windows_torch_options)
  _opbuilder_load_only(torch home openmp)
  _opbuilder_torch_libraries(c10 c10)
  if(c10 STREQUAL "")
    _opbuilder_refuse("${torch_home} has a torch for Linux, but the build is for Windows."
      FIX "configure with -DTorch_DIR=<a libtorch for Windows>, and name no interpreter"
    )
  endif()
  _opbuilder_msvc_flags(flags)
  target_compile_options(OpBuilder::Torch INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")
  target_compile_definitions(OpBuilder::Torch INTERFACE NOMINMAX)
  _opbuilder_is_free_threaded(free_threaded)
  if(free_threaded)
    # Here both kinds of Python share one pyconfig.h, which leaves this to the build.
    target_compile_definitions(OpBuilder::Torch INTERFACE Py_GIL_DISABLED=1)
  endif()
  # MSVC has no -idirafter, but searches these after torch's own.
  _opbuilder_environment_dirs(dirs include)
  target_include_directories(OpBuilder::Torch INTERFACE ${dirs})
  _opbuilder_environment_dirs(dirs lib)
  target_link_directories(OpBuilder::Torch INTERFACE ${dirs})

  _opbuilder_windows_openmp_flag(openmp)
  _opbuilder_use_openmp(CXX ${openmp})
  if(torch_openmp MATCHES "/libi?omp[^/]*$")
    # The compiler asks for its own runtime, which would be a second one in the process.
    set(wanted "$<NOT:$<BOOL:$<TARGET_PROPERTY:_OPBUILDER_NO_OPENMP>>>")
    _opbuilder_linkable(library "${torch_openmp}")
    _opbuilder_genex_literal(library "${library}")
    target_link_libraries(OpBuilder::Torch INTERFACE "$<${wanted}:${library}>")
    set(others /NODEFAULTLIB:vcomp /NODEFAULTLIB:libomp)
    list(TRANSFORM others REPLACE ".+" "$<HOST_LINK:$<${wanted}:\\0>>")
    target_link_options(OpBuilder::Torch INTERFACE ${others})
  endif()
  _opbuilder_python_library(library "")
  if(NOT library STREQUAL "")
    target_link_libraries(OpBuilder::TorchPython INTERFACE "${library}")
  endif()
endfunction()

# Adds to OpBuilder::TorchCUDA.
function(_opbuilder_windows_cuda_options)
  _opbuilder_target_system(system)
  if(NOT system STREQUAL "windows")
    return()
  endif()
  _opbuilder_nvcc_flags_for_msvc(flags)
  set_property(
    TARGET OpBuilder::TorchCUDA
    APPEND
    PROPERTY INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>"
  )
  # The linker drops a DLL of which nothing is called, and this one registers the CUDA back end.
  target_link_options(
    OpBuilder::TorchCUDA
    INTERFACE "$<HOST_LINK:/INCLUDE:?warp_size@cuda@at@@YAHXZ>"
  )
endfunction()
