# What targets need for Clang. It links device code as part of the one link, which it must then
# drive.
_opbuilder_include(base/backends base/run base/state explain/report targets/compiler_options)

function(_opbuilder_clang_define_compiler)
  _opbuilder_load(clang)
  _opbuilder_rebuild_with(CUDA "${clang_path}")
endfunction()

# Refuses if Clang would call a tool that it lacks for the command line that follows.
function(_opbuilder_require_clangs_tools target)
  _opbuilder_load(clang)
  _opbuilder_ask(plan "${clang_path}" "-###" ${ARGN} /dev/null
  )
  # It prints a full path for each that it has found.
  string(REGEX MATCHALL "\n \"(clang|llvm)-[-a-z]+\"" missing "${plan_output}")
  if(NOT missing STREQUAL "")
    list(TRANSFORM missing REPLACE "[\n \"]" "")
    list(REMOVE_DUPLICATES missing)
    list(JOIN missing " and " missing)
    _opbuilder_refuse(
      "${target}: linking device code separately needs ${missing}, which ${clang_path} lacks."
      FIX "use a Clang that has its tools, such as Debian's with clang-tools, or -DOPBUILDER_BACKEND=nvcc"
    )
  endif()
endfunction()

function(_opbuilder_clang_link_device_code target)
  _opbuilder_load(clang)
  _opbuilder_load_only(backend device_link label toolkit)
  get_target_property(type ${target} TYPE)
  if(NOT backend_device_link OR type STREQUAL "STATIC_LIBRARY")
    _opbuilder_refuse("${target}: with ${backend_label} and Clang, OpBuilder cannot link this target's device code separately."
      FIX "keep each __device__ function in the file that calls it, or in a header"
    )
  endif()
  _opbuilder_call_step(architecture_flags architectures ${ARGN})
  set(common -fgpu-rdc -Qunused-arguments)
  set(flags ${common} ${backend_device_link} ${architectures} ${clang_flags})
  _opbuilder_require_clangs_tools(${target} ${flags})

  set_target_properties(${target} PROPERTIES CUDA_SEPARABLE_COMPILATION OFF LINKER_LANGUAGE CUDA)
  _opbuilder_drop_compiler_rpath(CUDA "${clang_path}")
  list(FILTER backend_device_link INCLUDE REGEX "driver")
  list(APPEND common ${backend_device_link})
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${common}>")
  # Its inputs are objects, so it takes no -x.
  list(POP_BACK flags language option)
  if(backend_toolkit STREQUAL "cuda")
    # Or the linker's wrapper would take nvlink and fatbinary from PATH.
    list(APPEND flags "LINKER:--cuda-path=${clang_root}")
  endif()
  target_link_options(${target} PRIVATE ${flags})
endfunction()
