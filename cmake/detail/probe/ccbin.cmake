# The host compiler that nvcc has been told of in its flags.
_opbuilder_include(base/inputs base/struct)

# The last -ccbin in nvcc flags, which is the one that nvcc obeys, and the flags without any.
function(_opbuilder_split_ccbin out_compiler out_rest flags)
  set(option "(^| )(-ccbin|--compiler-bindir)(=| +)(\"[^\"]*\"|'[^']*'|[^ ]+)")
  string(REGEX MATCHALL "${option}" matches "${flags}")
  set(compiler "")
  foreach(match IN LISTS matches)
    string(REGEX MATCH "${option}" ignored "${match}")
    string(REGEX REPLACE "^[\"']|[\"']$" "" compiler "${CMAKE_MATCH_4}")
  endforeach()
  string(REGEX REPLACE "${option}" "" rest "${flags}")
  set(${out_compiler} "${compiler}" PARENT_SCOPE)
  set(${out_rest} "${rest}" PARENT_SCOPE)
endfunction()

# Sets <out> to a struct of nvcc's flag variables that name a host compiler, each without it.
# launchers/nvcc.sh does the same at build time.
function(_opbuilder_variables_without_ccbin out)
  set(variables "")
  foreach(name IN ITEMS NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS CUDAFLAGS)
    _opbuilder_env(flags ${name})
    _opbuilder_split_ccbin(compiler rest "${flags}")
    if(NOT compiler STREQUAL "")
      _opbuilder_append_field(variables ${name} "${rest}")
    endif()
  endforeach()
  set(${out} "${variables}" PARENT_SCOPE)
endfunction()
