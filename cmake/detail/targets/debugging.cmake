# Options for those who edit and debug a target.
_opbuilder_include(base/state probe/sanitizers)

function(_opbuilder_add_debugging_options target)
  _opbuilder_load_only(cxx id)
  _opbuilder_load_only(host id)
  _opbuilder_load_only(clang)
  _opbuilder_sanitizer_flags(cxx_flags cxx)
  target_link_options(${target} PRIVATE "$<HOST_LINK:${cxx_flags}>")
  set(cuda_flags "")
  if(host_known AND NOT clang_known)
    _opbuilder_sanitizer_flags(cuda_flags host)
  endif()
  # GCC has all of a process share some constants and statics, so a reload would get the old ones.
  if(_OPBUILDER_JIT AND cxx_id STREQUAL "GNU" AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    list(APPEND cxx_flags -fno-gnu-unique)
  endif()
  if(_OPBUILDER_JIT AND host_id STREQUAL "GNU")
    list(APPEND cuda_flags -fno-gnu-unique)
  endif()
  list(TRANSFORM cuda_flags PREPEND -Xcompiler=)
  list(APPEND cuda_flags "$<$<CONFIG:RelWithDebInfo>:-lineinfo>")
  target_compile_options(
    ${target}
    PRIVATE
      "$<$<COMPILE_LANGUAGE:C,CXX>:${cxx_flags}>"
      "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:${cuda_flags}>"
  )
endfunction()
