# The options that OpBuilder::Torch needs for the chosen compilers.
_opbuilder_include(base/files base/state base/systems base/text explain/report explain/settings
  probe/linking probe/torch targets/windows_options
)

# Changes the command line when <compiler> is replaced in place, so that objects are rebuilt.
function(_opbuilder_rebuild_with language compiler)
  _opbuilder_stamp(stamp "${compiler}")
  _opbuilder_short_hash(stamp "${stamp}")
  target_compile_definitions(
    OpBuilder::Torch
    INTERFACE "$<$<COMPILE_LANGUAGE:${language}>:_OPBUILDER_COMPILER=0x${stamp}>"
  )
endfunction()

# Keeps the RPATH that <compiler> would add by itself out of links that it drives.
function(_opbuilder_drop_compiler_rpath language compiler)
  _opbuilder_warn_of_compilers_rpath("${compiler}")
  _opbuilder_rpath_free_specs(flag "${compiler}")
  if(NOT flag STREQUAL "")
    _opbuilder_genex_literal(flag "${flag}")
    target_link_options(
      OpBuilder::Torch
      INTERFACE "$<HOST_LINK:$<$<LINK_LANGUAGE:${language}>:${flag}>>"
    )
  endif()
endfunction()

# CMake leaves a folder out of the RPATH when the compiler searches it, as conda's does torch's.
# Our own targets name their folders outright. This serves the project's other ones.
function(_opbuilder_restore_implicit_rpath)
  _opbuilder_torch_libraries(library c10)
  cmake_path(GET library PARENT_PATH folder)
  foreach(implicit IN LISTS CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    if(EXISTS "${implicit}")
      file(REAL_PATH "${implicit}" implicit)
    endif()
    if(implicit STREQUAL folder)
      _opbuilder_genex_literal(folder "${folder}")
      set(plain "$<NOT:$<BOOL:$<TARGET_PROPERTY:_OPBUILDER_TARGET>>>")
      target_link_options(
        OpBuilder::Torch
        INTERFACE "$<HOST_LINK:$<${plain}:LINKER:-rpath,${folder}>>"
      )
      return()
    endif()
  endforeach()
endfunction()

# Sets <out> to the flag that turns OpenMP on for a compiler, or to "" where that is unsafe.
function(_opbuilder_openmp_flag out compiler_id)
  _opbuilder_load_only(torch openmp)
  set(${out} -fopenmp PARENT_SCOPE)
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    _opbuilder_windows_openmp_flag(${out})
    return(PROPAGATE ${out})
  elseif(APPLE)
    set(${out} "" PARENT_SCOPE)
  elseif(compiler_id STREQUAL "Clang" AND torch_openmp MATCHES "/libgomp[^/]*$")
    # A second runtime would disagree with torch's on thread numbers, and so on who does what.
    _opbuilder_note(WARNING
      "Clang cannot use torch's OpenMP runtime (${torch_openmp}), so at::parallel_for will be serial."
      FIX "build with GCC"
    )
    set(${out} "" PARENT_SCOPE)
  endif()
endfunction()

function(_opbuilder_use_openmp language flag)
  set(wanted "$<NOT:$<BOOL:$<TARGET_PROPERTY:_OPBUILDER_NO_OPENMP>>>")
  target_compile_options(
    OpBuilder::Torch
    INTERFACE "$<$<AND:${wanted},$<COMPILE_LANGUAGE:${language}>>:${flag}>"
  )
endfunction()

# Sets <out> to the flag with which the compiler in <role> names function templates as torch does.
# From release 18 on, Clang names some otherwise than GCC and older Clangs do, among them torch's
# const_data_ptr<T>().
function(_opbuilder_mangling_flag out role)
  _opbuilder_load_only(${role} id version)
  _opbuilder_target_system(system)
  set(${out} "" PARENT_SCOPE)
  if(
    ${role}_id STREQUAL "Clang"
    AND ${role}_version VERSION_GREATER_EQUAL 18
    AND system STREQUAL "posix"
  )
    _opbuilder_torch_has_new_mangling(new)
    if(NOT new)
      set(${out} -fclang-abi-compat=17 PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Has whatever links <target> compile <language>, CXX or CUDA, with that flag.
function(_opbuilder_mangle_as_torch target language)
  _opbuilder_load_only(clang)
  if(language STREQUAL "CXX")
    _opbuilder_mangling_flag(flag cxx)
  elseif(clang_known)
    _opbuilder_mangling_flag(flag clang)
  else()
    _opbuilder_mangling_flag(flag host)
    list(TRANSFORM flag PREPEND -Xcompiler=)
  endif()
  if(flag)
    target_compile_options(${target} INTERFACE "$<$<COMPILE_LANGUAGE:${language}>:${flag}>")
  endif()
endfunction()
