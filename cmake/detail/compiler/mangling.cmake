# From release 18 on, Clang names some function templates otherwise than GCC and older Clangs do,
# among them torch's const_data_ptr<T>().
include_guard(GLOBAL)

# Whether torch itself was built with the new names, as by such a Clang.
function(_opbuilder_torch_has_new_mangling out)
  _opbuilder_load(torch)
  _opbuilder_torch_libraries(library torch_cpu)
  _opbuilder_cache_read(answer mangling "${library}")
  if(answer STREQUAL "")
    # The file is too large for file(STRINGS).
    _opbuilder_run(
      search
      120
      grep
      -q
      -F
      TensorBase14const_data_ptrIfTn
      "${library}"
    )
    string(COMPARE EQUAL "${search_status}" 0 answer)
    _opbuilder_cache_write(mangling "${library}" ${answer} "${library}")
  endif()
  set(${out} ${answer} PARENT_SCOPE)
endfunction()

# Sets <out> to the flag with which the compiler in <role>, cxx or host, names them as torch does.
function(_opbuilder_mangling_flag out role)
  _opbuilder_load(${role})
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
  if(language STREQUAL "CXX")
    _opbuilder_mangling_flag(flag cxx)
  else()
    _opbuilder_mangling_flag(flag host)
    _opbuilder_backend_takes(with_nvcc nvcc)
    if(flag AND with_nvcc)
      string(PREPEND flag -Xcompiler=)
    endif()
  endif()
  if(flag)
    target_compile_options(${target} INTERFACE "$<$<COMPILE_LANGUAGE:${language}>:${flag}>")
  endif()
endfunction()
