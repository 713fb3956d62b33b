# Hands nvcc to CMake's language CUDA, and corrects what CMake makes of it.
#
# Each step here sets CMAKE_* variables in its caller's scope, which must be a file's.
_opbuilder_include(backends/nvcc/enable_cache base/files base/state base/systems enable/languages
  enable/msvc probe/architectures
)

function(_opbuilder_nvcc_set_compiler)
  _opbuilder_first_time(first "set nvcc")
  if(NOT first)
    return()
  endif()
  _opbuilder_load(host)
  _opbuilder_load_only(toolkit nvcc)
  _opbuilder_set_default(CMAKE_CUDA_COMPILER "${toolkit_nvcc}")
  if(NOT host_origin STREQUAL "option:CMAKE_CUDA_FLAGS")
    _opbuilder_set_default(CMAKE_CUDA_HOST_COMPILER "${host_path}")
  endif()
  _opbuilder_forget_changed_compiler(CUDA "${toolkit_nvcc}" "${host_path}")
  _opbuilder_windows_prepare_cuda("${host_path}")
  if(host_nvcc_flags)
    set(ENV{NVCC_APPEND_FLAGS} "$ENV{NVCC_APPEND_FLAGS} ${host_nvcc_flags}")
  endif()
  # For the project's ordinary CUDA targets, which would otherwise get nvcc's oldest.
  _opbuilder_plain_architectures(architectures)
  _opbuilder_set_default(CMAKE_CUDA_ARCHITECTURES "${architectures}")
endfunction()

# Call just before enable_language(CUDA).
function(_opbuilder_nvcc_before_enabling)
  _opbuilder_nvcc_set_compiler()
  foreach(name IN ITEMS CMAKE_CUDA_COMPILER CMAKE_CUDA_HOST_COMPILER)
    # check_language() leaves a variable that would hide our choice.
    _opbuilder_get(help CACHE ${name} PROPERTY HELPSTRING)
    if(help STREQUAL "Chosen by OpBuilder")
      set(${name} "$CACHE{${name}}")
      set(${name} "$CACHE{${name}}" PARENT_SCOPE)
    endif()
  endforeach()
  _opbuilder_restore_cuda_description()
  # CMake refuses torch's spellings, and would build its test program for every architecture.
  set(saved_hides_cache TRUE)
  set(saved_architectures "${CMAKE_CUDA_ARCHITECTURES}")
  if(saved_architectures STREQUAL "$CACHE{CMAKE_CUDA_ARCHITECTURES}")
    set(saved_hides_cache FALSE)
  endif()
  _opbuilder_save(saved hides_cache architectures)
  _opbuilder_accepted_architectures(known)
  list(FILTER known EXCLUDE REGEX "[af]$")
  list(GET known -1 newest)
  set(CMAKE_CUDA_ARCHITECTURES ${newest}-virtual PARENT_SCOPE)
endfunction()

# Call just after enable_language(CUDA).
function(_opbuilder_nvcc_after_enabling)
  _opbuilder_store_cuda_description()
  _opbuilder_load(saved archs)
  set(cmake_spelling "^(([0-9]+[af]?(-real|-virtual)?;?)*|all|all-major|native|OFF)$")
  if(NOT saved_architectures MATCHES "${cmake_spelling}")
    # The project's ordinary CUDA targets know only CMake's spelling.
    set(CMAKE_CUDA_ARCHITECTURES "${archs_list}" PARENT_SCOPE)
  elseif(saved_hides_cache)
    set(CMAKE_CUDA_ARCHITECTURES "${saved_architectures}" PARENT_SCOPE)
  else()
    unset(CMAKE_CUDA_ARCHITECTURES PARENT_SCOPE)
  endif()
endfunction()

# Puts launchers/nvcc.sh at the front of the launcher <launcher>.
function(_opbuilder_nvcc_launcher out launcher)
  _opbuilder_load(host)
  _opbuilder_detail_file(script launchers/nvcc.sh)
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    _opbuilder_windows_nvcc_launcher(${out} "${launcher}")
    return(PROPAGATE ${out})
  endif()
  # With no host compiler on the command line, the ambient one is the only one there is.
  if(NOT script IN_LIST launcher AND NOT host_origin STREQUAL "nvcc_default")
    _opbuilder_work_dir(work)
    list(PREPEND launcher /bin/sh "${script}" "${work}/nvcc-threads" ${host_nvcc_flags})
  endif()
  set(${out} "${launcher}" PARENT_SCOPE)
endfunction()

# Call once CUDA is enabled, by whomever.
function(_opbuilder_nvcc_adjust_language)
  _opbuilder_load(host cxx)
  _opbuilder_load_only(toolkit version)
  _opbuilder_device_launcher(CMAKE_CUDA_COMPILER_LAUNCHER "${CMAKE_CUDA_COMPILER_LAUNCHER}")
  set(CMAKE_CUDA_COMPILER_LAUNCHER "${CMAKE_CUDA_COMPILER_LAUNCHER}" PARENT_SCOPE)

  # CMake would add a borrowed compiler's sysroot to the C++ compiler's link, which then fails.
  if(NOT host_path STREQUAL cxx_path)
    set(dirs "")
    foreach(dir IN LISTS CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES)
      if(EXISTS "${dir}/libcudadevrt.a" OR dir MATCHES "/stubs$")
        list(APPEND dirs "${dir}")
      endif()
    endforeach()
    set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "${dirs}" PARENT_SCOPE)
    set(CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES "" PARENT_SCOPE)
  endif()

  # CMake learned this flag in 3.25.2.
  if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION AND toolkit_version VERSION_GREATER_EQUAL 12)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  endif()
endfunction()
