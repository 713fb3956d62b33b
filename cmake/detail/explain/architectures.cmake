# Why a list of architectures cannot be used, or will not run on this machine's NVIDIA GPUs.
_opbuilder_include(base/state base/tables explain/explain explain/report explain/wording
  probe/architectures probe/gpus
)

function(_opbuilder_explain_unusable_architectures)
  _opbuilder_origin_words(origin ${it_origin})
  _opbuilder_explain(cause "${it_cause}")
  set(text "passing over ${origin}: ${cause_summary}")
  return(PROPAGATE text)
endfunction()

function(_opbuilder_explain_bad_cuda_architecture)
  _opbuilder_origin_words(origin "${it_origin}")
  _opbuilder_load_only(toolkit version)
  _opbuilder_load_only(clang label)
  set(compiler "nvcc ${toolkit_version}")
  if(clang_known)
    set(compiler "${clang_label} with CUDA ${toolkit_version}")
  endif()
  if(it_fault STREQUAL "empty")
    set(text "${origin} names no CUDA architecture.")
  elseif(it_fault STREQUAL "unknown")
    set(text "unknown CUDA architecture '${it_item}' in ${origin}.")
  elseif(it_fault STREQUAL "no_gpu")
    set(text "${origin} asks for '${it_item}', but no GPU is visible.")
  else()
    _opbuilder_releases_for_architecture(releases "${it_unknown}")
    set(
      text
      "${compiler} cannot compile for the architecture '${it_item}' in ${origin}${releases}."
    )
  endif()
  _opbuilder_accepted_architectures(known)
  list(TRANSFORM known REPLACE "([0-9])([af]?)$" ".\\1\\2")
  list(JOIN known " " known)
  set(
    hint
    "\n${compiler} knows ${known}.
They may be written as 8.6, 8.6+PTX, 86, 86-real, 86-virtual, sm_86, Ampere, native, all or all-major."
  )
  set(fix "set ${origin} to some of those")
  return(PROPAGATE text hint fix)
endfunction()

# Says which CUDA releases have the first of <numbers>, where that is known. Only a hint: nvcc is
# the one that is asked.
function(_opbuilder_releases_for_architecture out numbers)
  set(
    table
    "3[57]=11.8 or older"
    "(5[023]|6[012]|7[02])=12.9 or older"
    "(89|90)=11.8 or later"
    "90a=12.0 or later"
    "101[af]?=12.8 or 12.9, and 13.0 calls it 11.0"
    "(100|120)a?=12.8 or later"
    "((100|120)f|(103|121)[af]?)=12.9 or later"
    "(88|110[af]?)=13.0 or later"
    "107[af]?=13.4 or later"
  )
  list(TRANSFORM table REPLACE "^([^=]*)=" "^\\1$=")
  list(SUBLIST numbers 0 1 number)
  _opbuilder_look_up(releases "${number}" "${table}")
  list(TRANSFORM releases REPLACE ".+" ". That needs CUDA \\0, and a torch built for it")
  set(${out} "${releases}" PARENT_SCOPE)
endfunction()

# Warns where the given pairs cannot run on a visible GPU. The build may be for another machine, so
# this is no refusal.
function(_opbuilder_cuda_check_gpu_fit)
  set(pairs ${ARGN})
  _opbuilder_load_only(toolkit version)
  _opbuilder_visible_gpus(gpus)
  _opbuilder_accepted_architectures(known)
  _opbuilder_cmake_architectures(list ${pairs})
  list(JOIN list " " list)
  foreach(gpu IN LISTS gpus)
    _opbuilder_code_for_gpu(how ${gpu} "${pairs}")
    string(REGEX REPLACE ".$" ".\\0" capability ${gpu})
    set(fix "add ${capability} to the architectures, as with TORCH_CUDA_ARCH_LIST=${capability}")
    if(how STREQUAL "ptx")
      _opbuilder_driver_version(driver)
      if(NOT gpu IN_LIST known)
        set(fix "update the NVIDIA driver to one for CUDA ${toolkit_version}")
      endif()
      if(driver AND driver VERSION_LESS toolkit_version)
        _opbuilder_note(WARNING
          "the GPU with sm_${gpu} gets only PTX, from nvcc ${toolkit_version}, which its driver for CUDA ${driver} cannot compile.
Kernels will fail with 'the provided PTX was compiled with an unsupported toolchain'." FIX "${fix}"
        )
      endif()
    elseif(how STREQUAL "" AND gpu IN_LIST known)
      _opbuilder_note(STATUS
        "code for the architectures ${list} will not run on this machine's GPU with sm_${gpu}."
        FIX "${fix}" SUBJECT architectures
      )
    endif()
  endforeach()
endfunction()
