# What targets need for SYCL. CMake has no such language, so a SYCL source is a C++ one, with all of
# its target's flags, that a launcher hands to icpx. Another launcher adds the device link.
_opbuilder_include(backends/sycl/probe base/files base/inputs base/json base/links base/state
  base/text explain/explain explain/report probe/torch targets/options targets/properties
)

# May be called again once there is a compiler, whose headers then take the runtime's place.
function(_opbuilder_sycl_define_runtime)
  _opbuilder_load_sycl_runtime()
  if(NOT TARGET OpBuilder::TorchSYCL)
    add_library(OpBuilder::TorchSYCL INTERFACE IMPORTED GLOBAL)
    _opbuilder_torch_libraries(libraries torch_xpu c10_xpu)
    target_link_libraries(
      OpBuilder::TorchSYCL
      INTERFACE ${libraries} "${runtime_library}" OpBuilder::Torch
    )
    # Host code includes <sycl/sycl.hpp> through torch's headers.
    target_compile_definitions(
      OpBuilder::TorchSYCL
      INTERFACE OPBUILDER_WITH_SYCL=1 SYCL_DISABLE_FSYCL_SYCLHPP_WARNING
    )
    set_property(TARGET OpBuilder::TorchSYCL PROPERTY _OPBUILDER_LIBSYCL "${runtime_library}")
  endif()
  _opbuilder_load_only(sycl include)
  if(NOT sycl_known)
    set(sycl_include "${runtime_include}")
  endif()
  _opbuilder_glob(parts "${sycl_include}" sycl std CL sycl/CL "syclcompat*" "ur_*" unified-runtime
    xpti
  )
  _opbuilder_stamp(stamp "${sycl_include}/sycl/version.hpp")
  _opbuilder_link_folder(folder sycl "${stamp}" ${parts})
  # A oneAPI that was sourced and passed over would come before a system folder.
  _opbuilder_env(ambient CPATH)
  cmake_path(CONVERT "${ambient}" TO_CMAKE_PATH_LIST ambient)
  _opbuilder_folder_with(rival sycl/sycl.hpp "${ambient}")
  string(COMPARE EQUAL "${rival}" "" system)
  set_target_properties(
    OpBuilder::TorchSYCL
    PROPERTIES SYSTEM ${system} INTERFACE_INCLUDE_DIRECTORIES "${folder}"
  )
endfunction()

# Sets <out_compile> and <out_link> to the flags for the default architectures, and <out_code> to
# those, unless the user's <options> name their own.
function(_opbuilder_sycl_target_flags out_compile out_link out_code options)
  set(targets "")
  if(";${options}" MATCHES ".*;-fsycl-targets=([^;]*)")
    set(targets "${CMAKE_MATCH_1}")
  endif()
  set(names "")
  if(NOT options MATCHES "(^|[; ])-device[ ;]" AND targets MATCHES "^$|spir64_gen")
    _opbuilder_load(archs)
    _opbuilder_refuse_if("${archs_unusable}")
    set(names ${archs_pairs})
    list(REMOVE_ITEM names spir64)
  elseif(targets STREQUAL "")
    set(targets spir64_gen,spir64)
  endif()
  if(targets STREQUAL "" AND names STREQUAL "")
    set(targets spir64)
  elseif(targets STREQUAL "")
    set(targets spir64_gen,spir64)
  endif()

  set(devices "")
  string(REPLACE , ";" code "${targets}")
  if(NOT names STREQUAL "")
    list(TRANSFORM code REPLACE "^spir64_gen.*" "${names}")
    list(JOIN names , names)
    set(devices -Xsycl-target-backend=spir64_gen "-device ${names}")
  endif()
  set(${out_compile} "-fsycl-targets=${targets}" PARENT_SCOPE)
  set(${out_link} "${devices}" PARENT_SCOPE)
  set(${out_code} "${code}" PARENT_SCOPE)
endfunction()

function(_opbuilder_sycl_compile_sources target)
  _opbuilder_load_only(host path)
  _opbuilder_load_only(torch cxx_standard)
  _opbuilder_get(given TARGET ${target} PROPERTY _OPBUILDER_SYCL_OPTIONS)
  set(options "")
  set(plain "")
  foreach(option IN LISTS given)
    if(option MATCHES "\\$<.*(-fsycl-targets|-Xs)")
      _opbuilder_refuse("${target}: the device link cannot read ${option} in SYCL_OPTIONS."
        FIX "give that flag outside a generator expression"
      )
    elseif(option MATCHES "\\$<")
      list(APPEND options "${option}")
    elseif(option MATCHES "^SHELL:(.*)")
      separate_arguments(words UNIX_COMMAND "${CMAKE_MATCH_1}")
      list(APPEND options ${words})
      list(APPEND plain ${words})
    elseif(option MATCHES "^-std=[a-z]+\\+\\+([0-9]+)$" AND CMAKE_MATCH_1 LESS torch_cxx_standard)
      _opbuilder_note(STATUS "${target}: raised ${option} to torch's C++${torch_cxx_standard}")
    elseif(NOT option MATCHES "^(-fsycl)?$")
      _opbuilder_property_literal(literal "${option}")
      list(APPEND options "$<1:${literal}>")
      string(REPLACE ";" "\\;" option "${option}")
      list(APPEND plain "${option}")
    endif()
  endforeach()
  _opbuilder_sycl_target_flags(targets devices code "${plain}")
  _opbuilder_load_only(sycl ocloc)
  if(targets MATCHES "spir64_gen|intel_gpu" AND sycl_ocloc STREQUAL "")
    _opbuilder_refuse("${target}: ${targets} needs ocloc, which is not on PATH."
      FIX "install Intel's package intel-ocloc, or name no GPU in SYCL_OPTIONS"
    )
  endif()
  _opbuilder_sycl_source_flags(flags "${host_path}")
  _opbuilder_genex_literal(flags "${flags}")
  set_target_properties(
    ${target}
    PROPERTIES
      _OPBUILDER_SYCL_FLAGS "${flags};${targets};${options}"
      _OPBUILDER_SYCL_LINK_FLAGS "${targets};${devices};${plain}"
      _OPBUILDER_SYCL_CODE "${code}"
  )

  # A source's properties are shared by every target that has it, so they defer to the target.
  set(ours "$<GENEX_EVAL:$<TARGET_PROPERTY:_OPBUILDER_SYCL_FLAGS>>")
  foreach(path IN LISTS ARGN)
    _opbuilder_get(own SOURCE "${path}" TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
    if(NOT ours IN_LIST own)
      set_source_files_properties(
        "${path}"
        TARGET_DIRECTORY ${target}
        PROPERTIES
          LANGUAGE CXX
          _OPBUILDER_LANGUAGE SYCL
          COMPILE_OPTIONS "${ours};${own}"
          SKIP_PRECOMPILE_HEADERS ON
          SKIP_UNITY_BUILD_INCLUSION ON
      )
    endif()
  endforeach()
endfunction()

# Has <target> link the device code of its own sources and its static libraries.
function(_opbuilder_sycl_link_device_code target)
  _opbuilder_link_closure(closure ${target})
  set(flags "")
  set(seen "")
  foreach(item IN LISTS target closure)
    if(TARGET "${item}")
      get_target_property(type "${item}" TYPE)
      _opbuilder_get(more TARGET "${item}" PROPERTY _OPBUILDER_SYCL_LINK_FLAGS)
      if(more AND (item STREQUAL target OR type STREQUAL "STATIC_LIBRARY"))
        list(GET more 0 targets)
        if(NOT flags STREQUAL "" AND NOT targets IN_LIST flags)
          list(GET flags 0 others)
          _opbuilder_refuse("${target} links code for ${others} with ${item}'s for ${targets}."
            FIX "give both the same -fsycl-targets in SYCL_OPTIONS"
          )
        endif()
        string(MD5 key "${more}")
        if(NOT key IN_LIST seen)
          list(APPEND seen ${key})
          list(APPEND flags "${more}")
        endif()
      endif()
    endif()
  endforeach()
  if(flags STREQUAL "")
    return()
  endif()

  _opbuilder_load_only(python executable)
  _opbuilder_load_only(sycl path ocloc)
  _opbuilder_stamp(stamp "${sycl_path}" ${sycl_ocloc})
  _opbuilder_json_object(json "icpx=${sycl_path}" "ocloc=${sycl_ocloc}" "stamp=${stamp}"
    "flags:LIST=-fsycl;-fsycl-link;--offload-compress;-fPIC;-Qunused-arguments;${flags}"
  )
  _opbuilder_work_dir(work)
  set(settings "${work}/device-links/${target}.json")
  _opbuilder_write_if_changed("${settings}" "${json}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${settings}")
  _opbuilder_runtime_command(script sycl.link)
  _opbuilder_prepend_launcher(${target} CXX_LINKER_LAUNCHER "${python_executable}" -ISB ${script}
    "${settings}"
  )
endfunction()

# For the project's ordinary targets too, which may link a static library of kernels.
function(_opbuilder_sycl_add_launchers)
  _opbuilder_load_only(host path)
  _opbuilder_targets_below(targets "${CMAKE_SOURCE_DIR}")
  foreach(target IN LISTS targets)
    _opbuilder_first_time(first "SYCL launchers of ${target}")
    _opbuilder_get(flags TARGET ${target} PROPERTY _OPBUILDER_SYCL_FLAGS)
    get_target_property(type ${target} TYPE)
    if(first AND NOT flags STREQUAL "")
      _opbuilder_target_variable(cxx ${target} CMAKE_CXX_COMPILER)
      _opbuilder_sycl_launcher(launcher "${host_path}" "${cxx}")
      _opbuilder_prepend_launcher(${target} CXX_COMPILER_LAUNCHER ${launcher})
    endif()
    if(first AND type MATCHES "^(MODULE|SHARED|EXECUTABLE)")
      _opbuilder_sycl_link_device_code(${target})
    endif()
  endforeach()
endfunction()
