# The imported targets OpBuilder::Torch and ::TorchPython.
_opbuilder_include(base/links base/state base/systems base/text enable/editable explain/explain
  probe/headers probe/torch targets/compiler_options targets/isolation targets/programs
  targets/windows_options
)

function(_opbuilder_define_torch_targets)
  if(TARGET OpBuilder::Torch)
    return()
  endif()
  _opbuilder_find_torch_headers()
  _opbuilder_load_only(torch cxx_standard cxx11_abi installer pybind11_macros)
  _opbuilder_load_only(headers dirs)
  _opbuilder_load_only(cxx path)

  add_library(OpBuilder::Torch INTERFACE IMPORTED GLOBAL)
  _opbuilder_torch_libraries(libraries torch torch_cpu c10)
  target_link_libraries(OpBuilder::Torch INTERFACE ${libraries})
  target_include_directories(OpBuilder::Torch INTERFACE ${headers_dirs})
  target_compile_features(OpBuilder::Torch INTERFACE cxx_std_${torch_cxx_standard})
  target_compile_definitions(OpBuilder::Torch INTERFACE _GLIBCXX_USE_CXX11_ABI=${torch_cxx11_abi})
  _opbuilder_rebuild_with(CXX "${cxx_path}")
  _opbuilder_mangle_as_torch(OpBuilder::Torch CXX)

  if(torch_installer STREQUAL "libtorch")
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _opbuilder_finish_programs)
  endif()

  cmake_language(
    DEFER DIRECTORY "${CMAKE_SOURCE_DIR}"
    CALL _opbuilder_check_isolation_without_targets
  )
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _opbuilder_claim_build_tree)

  add_library(OpBuilder::TorchPython INTERFACE IMPORTED GLOBAL)
  _opbuilder_torch_libraries(libraries torch_python)
  target_link_libraries(OpBuilder::TorchPython INTERFACE ${libraries} OpBuilder::Torch)
  _opbuilder_python_include_dirs(dirs)
  if(dirs STREQUAL "")
    _opbuilder_explain(why "&code=no_python_h")
    _opbuilder_link_folder(dirs python "")
    _opbuilder_refuse_header("${dirs}" Python.h "${why_whole}")
  endif()
  target_include_directories(OpBuilder::TorchPython INTERFACE ${dirs})
  target_compile_definitions(OpBuilder::TorchPython INTERFACE ${torch_pybind11_macros})
  if(APPLE)
    target_link_options(OpBuilder::TorchPython INTERFACE "LINKER:-undefined,dynamic_lookup")
  endif()

  _opbuilder_target_system(system)
  cmake_language(CALL _opbuilder_${system}_torch_options)
endfunction()

# The options of OpBuilder::Torch for the system's compilers and linker.
function(_opbuilder_posix_torch_options)
  _opbuilder_load(cxx)
  _opbuilder_load_only(torch openmp)
  _opbuilder_environment_dirs(dirs include)
  foreach(dir IN LISTS dirs)
    _opbuilder_genex_literal(for_cxx "${dir}")
    _opbuilder_nvcc_literal(for_nvcc "${dir}")
    _opbuilder_genex_literal(for_nvcc "${for_nvcc}")
    target_compile_options(
      OpBuilder::Torch
      INTERFACE
        "$<$<OR:$<COMPILE_LANGUAGE:C,CXX>,$<COMPILE_LANG_AND_ID:CUDA,Clang>>:-idirafter${for_cxx}>"
        "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=-idirafter,\"${for_nvcc}\">"
    )
  endforeach()
  _opbuilder_environment_dirs(dirs lib)
  target_link_directories(OpBuilder::Torch INTERFACE ${dirs})

  _opbuilder_openmp_flag(openmp "${cxx_id}")
  if(openmp)
    _opbuilder_use_openmp(CXX ${openmp})
    if(torch_openmp STREQUAL "")
      set(wanted "$<NOT:$<BOOL:$<TARGET_PROPERTY:_OPBUILDER_NO_OPENMP>>>")
      if(cxx_id STREQUAL "GNU")
        # Clang drives a link of device code, and would take its own runtime.
        set(openmp "$<IF:$<LINK_LANG_AND_ID:CUDA,Clang>,-lgomp,${openmp}>")
      endif()
      target_link_options(OpBuilder::Torch INTERFACE "$<HOST_LINK:$<${wanted}:${openmp}>>")
    endif()
  endif()
  _opbuilder_genex_literal(runtime "${torch_openmp}")
  target_link_libraries(
    OpBuilder::Torch
    INTERFACE "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:_OPBUILDER_NO_OPENMP>>>:${runtime}>"
  )

  if(NOT APPLE)
    # --no-as-needed: libraries register operators and back ends without being called.
    # --disable-new-dtags: an RPATH beats LD_LIBRARY_PATH, and serves indirect dependencies.
    # --allow-shlib-undefined: the compiler's sysroot may be older than what torch needs.
    target_link_options(
      OpBuilder::Torch
      INTERFACE
        "$<HOST_LINK:LINKER:--no-as-needed>"
        "$<HOST_LINK:LINKER:--disable-new-dtags>"
        "$<HOST_LINK:LINKER:--allow-shlib-undefined>"
    )
  endif()
  _opbuilder_drop_compiler_rpath(CXX "${cxx_path}")
  _opbuilder_restore_implicit_rpath()
  set_property(TARGET OpBuilder::Torch PROPERTY INTERFACE_POSITION_INDEPENDENT_CODE ON)
endfunction()
