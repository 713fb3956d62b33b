# OpenMP, with the runtime that torch loads.
include_guard(GLOBAL)

# Sets <out> to the flag that turns OpenMP on for a compiler, or to "" where that is unsafe.
function(_opbuilder_openmp_flag out compiler_id)
  _opbuilder_load(torch)
  set(${out} -fopenmp PARENT_SCOPE)
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    _opbuilder_windows_openmp_flag(${out})
    return(PROPAGATE ${out})
  elseif(APPLE)
    set(${out} "" PARENT_SCOPE)
  elseif(compiler_id STREQUAL "Clang" AND torch_openmp MATCHES "/libgomp[^/]*$")
    # A second runtime would disagree with torch's on thread numbers, and so on who does what.
    _opbuilder_note(
      WARNING
      "Clang cannot use torch's OpenMP runtime (${torch_openmp}), so at::parallel_for will be serial.
Fix: build with GCC"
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
