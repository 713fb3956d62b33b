# Which MSVC fits torch and nvcc, and the command that installs one. Versions are those of cl.exe:
# 19.2x came with Visual Studio 2019, 19.3x and 19.4x with 2022, and 19.5x with 2026.
include_guard(GLOBAL)

# Sets <out_oldest> and <out_newest> to the versions that the toolkit's header accepts, or to "".
function(_opbuilder_nvcc_msvc_limits out_oldest out_newest)
  _opbuilder_load_only(toolkit crt_headers)
  # Its message may name a Visual Studio whose later compilers the condition refuses.
  set(header "${toolkit_crt_headers}/crt/host_config.h")
  _opbuilder_read_match(oldest "${header}" "#if +\\(?_MSC_VER *< *([0-9]+)" "")
  _opbuilder_read_match(newest "${header}" "\\|\\| *\\(?_MSC_VER *(>=? *[0-9]+)" "")
  if(newest MATCHES "^>= *([0-9]+)")
    math(EXPR newest "${CMAKE_MATCH_1} - 1")
  endif()
  string(REGEX REPLACE "^[> ]*(..)(..)$" "\\1.\\2" ${out_oldest} "${oldest}")
  string(REGEX REPLACE "^[> ]*(..)(..)$" "\\1.\\2" ${out_newest} "${newest}")
  return(PROPAGATE ${out_oldest} ${out_newest})
endfunction()

function(_opbuilder_oldest_msvc_for_torch out)
  _opbuilder_load_only(torch cxx_standard)
  set(${out} 19.20 PARENT_SCOPE)
  if(torch_cxx_standard GREATER_EQUAL 20)
    # The first with /std:c++20.
    set(${out} 19.29 PARENT_SCOPE)
  endif()
endfunction()

# As _opbuilder_posix_judge_versions().
function(_opbuilder_windows_judge_versions out role)
  _opbuilder_load_only(torch)
  _opbuilder_target_machine(machine)
  _opbuilder_oldest_msvc_for_torch(for_torch)
  set(oldest "")
  set(newest "")
  if(role STREQUAL "host")
    _opbuilder_nvcc_msvc_limits(oldest newest)
  endif()
  set(verdict "${cc_fault}")
  if(NOT verdict STREQUAL "")
    # It says enough.
  elseif(cc_machine AND NOT cc_machine STREQUAL machine)
    set(verdict "compiles for ${cc_machine}")
  elseif(NOT cc_id STREQUAL "MSVC")
    if(role STREQUAL "host")
      set(verdict "on Windows nvcc takes only MSVC")
    endif()
  elseif(torch_known AND cc_version VERSION_LESS for_torch)
    set(verdict "too old for torch")
  elseif(oldest AND cc_version VERSION_LESS oldest)
    set(verdict "too old for nvcc")
  elseif(newest AND cc_version VERSION_GREATER newest)
    set(verdict "too new for nvcc")
  endif()
  set(${out} "${verdict}" PARENT_SCOPE)
endfunction()

# As _opbuilder_posix_compiler_rules().
function(_opbuilder_windows_compiler_rules out_need out_fix role)
  _opbuilder_load(torch toolkit)
  _opbuilder_oldest_msvc_for_torch(for_torch)
  set(need "torch ${torch_version}, which needs MSVC ${for_torch} or later")
  set(newest "")
  if(role STREQUAL "host")
    _opbuilder_nvcc_msvc_limits(oldest newest)
    set(need "nvcc ${toolkit_version}")
    if(oldest AND newest)
      string(APPEND need ", which accepts MSVC ${oldest} to ${newest}")
    endif()
    if(torch_known)
      string(APPEND need " (torch ${torch_version} needs ${for_torch} or later)")
    endif()
  endif()

  set(parts "--add Microsoft.VisualStudio.Workload.VCTools --includeRecommended")
  if(newest AND newest VERSION_LESS 19.44)
    # An older toolset, which installs beside the current one.
    string(APPEND parts " --add Microsoft.VisualStudio.Component.VC.14.38.17.8.x86.x64")
  endif()
  set(install "winget install --force Microsoft.VisualStudio.2022.BuildTools")
  set(${out_need} "${need}" PARENT_SCOPE)
  set(${out_fix} "${install} --override \"--passive --wait ${parts}\"" PARENT_SCOPE)
endfunction()

# Sets <out> to a problem if the generator would not use the nvcc and the compiler that we choose.
function(_opbuilder_generator_problem out)
  set(${out} "" PARENT_SCOPE)
  if(CMAKE_GENERATOR MATCHES "^Visual Studio")
    _opbuilder_shell_join(
      fix
      cmake
      --fresh
      -G
      Ninja
      -S
      "${CMAKE_SOURCE_DIR}"
      -B
      "${CMAKE_BINARY_DIR}"
    )
    set(
      ${out}
      "the generator ${CMAKE_GENERATOR} takes its own nvcc and host compiler, which may not fit torch.
Fix: ${fix}"
      PARENT_SCOPE
    )
  endif()
endfunction()
