# The one way through: interpreter, torch, toolkit, compilers and architectures.
_opbuilder_include(base/backends base/state base/struct choose/backend choose/choices
  choose/compilers choose/python choose/toolkit choose/torch
)

# _opbuilder_choose(<prefix> [TORCH REQUIRED|OPTIONAL|OFF] [DEVICE REQUIRED|OPTIONAL|OFF] [CXX] ...)
#
# Makes the choices that are asked for and have not been made. It prints and changes nothing.
#
# TORCH          OPTIONAL: only a torch that is there and unusable is a problem. OFF: just Python
# DEVICE         all that compiling device code takes
# LANGUAGE       that of the device code: CUDA, which is the default, or SYCL
# CXX            the C++ compiler
# RUNTIME        a toolkit for host code
# ARCHITECTURES  the default ones anew, for the calling scope
# COMPONENTS     NVIDIA's toolkit with these, whatever the back end, and of VERSION if that is given
# HOST           a host compiler for its nvcc, which is NVCC if that is given
# NO_CLANG       nvcc in Clang's place
# ALL            go on past each winner and past a problem with device code, to list what is there
#
# Sets <prefix>_choices to a list of structs for _opbuilder_commit(), and <prefix>_problem to what
# stops the build, or "". <prefix>_device says whether device code can be compiled, and
# <prefix>_device_problem why an optional DEVICE is off.
function(_opbuilder_choose prefix)
  set(
    switches
    CXX
    RUNTIME
    ARCHITECTURES
    HOST
    NO_CLANG
    ALL
  )
  cmake_parse_arguments(
    PARSE_ARGV 1
    arg
    "${switches}"
    "TORCH;DEVICE;LANGUAGE;VERSION;NVCC"
    COMPONENTS
  )
  if(NOT arg_LANGUAGE)
    set(arg_LANGUAGE CUDA)
  endif()
  set(choices "")
  set(problem "")
  set(device FALSE)
  set(device_problem "")

  _opbuilder_add_choices(_opbuilder_choose_python)
  _opbuilder_load_only(python state)
  if(
    NOT arg_TORCH STREQUAL "OFF"
    AND NOT "${arg_TORCH} ${python_state}" MATCHES "^OPTIONAL (none|absent)"
  )
    _opbuilder_add_choices(_opbuilder_choose_torch)
  endif()
  _opbuilder_load_only(backend name)
  if(arg_NO_CLANG AND backend_name STREQUAL "clang")
    _opbuilder_add_choices(_opbuilder_choose_named_backend nvcc)
  endif()
  _opbuilder_assume(search "&all=${arg_ALL}")

  if(arg_CXX AND CMAKE_CXX_COMPILER_LOADED)
    _opbuilder_add_choices(_opbuilder_choose_cxx)
  endif()
  _opbuilder_load_only(toolkit nvcc)
  if(arg_NVCC AND NOT toolkit_nvcc STREQUAL arg_NVCC)
    _opbuilder_assume(toolkit "")
    _opbuilder_assume(host "")
  endif()
  if(arg_COMPONENTS)
    _opbuilder_struct(needs "components=${arg_COMPONENTS}" "version=${arg_VERSION}")
    _opbuilder_add_choices(_opbuilder_choose_toolkit "${needs}")
  endif()
  if(arg_HOST)
    _opbuilder_add_choices(_opbuilder_choose_host)
  endif()

  if(arg_DEVICE AND problem STREQUAL "")
    _opbuilder_add_choices(_opbuilder_choose_by_step choose_compiler ${arg_LANGUAGE})
    string(COMPARE EQUAL "${problem}" "" device)
    _opbuilder_device_is_insisted_on(insisted ${arg_LANGUAGE})
    if(arg_ALL OR (arg_DEVICE STREQUAL "OPTIONAL" AND NOT insisted))
      set(device_problem "${problem}")
      set(problem "")
    endif()
    # nvcc knows its architectures with no host compiler.
    _opbuilder_load_only(backend compiler)
    _opbuilder_load_only(toolkit)
    if(device OR (arg_ALL AND toolkit_known AND backend_compiler STREQUAL "nvcc"))
      set(arg_ARCHITECTURES TRUE)
    endif()
  endif()
  if(arg_RUNTIME)
    _opbuilder_add_choices(_opbuilder_choose_by_step find_runtime ${arg_LANGUAGE})
  endif()
  if(arg_ARCHITECTURES)
    _opbuilder_include(choose/architectures)
    _opbuilder_add_choices(_opbuilder_choose_architectures)
  endif()
  if(arg_CXX)
    _opbuilder_add_choices(_opbuilder_choose_cxx)
  endif()

  foreach(name IN ITEMS choices problem device device_problem)
    set(${prefix}_${name} "${${name}}" PARENT_SCOPE)
  endforeach()
endfunction()

# Has the back end's <step> choose, if this torch can run its code in <language>.
function(_opbuilder_choose_by_step out step language)
  _opbuilder_backend_problem(problem ${language})
  if(problem STREQUAL "")
    _opbuilder_call_step(${step} ${out})
  else()
    _opbuilder_struct(${out} subject=device problem)
  endif()
  return(PROPAGATE ${out})
endfunction()
