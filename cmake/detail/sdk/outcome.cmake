# What follows the search for an SDK: a refusal, or the winner's notes, view and targets.
include_guard(GLOBAL)

# No maker sells its components under NVIDIA's names, so this is for the whole SDK.
function(_opbuilder_sdk_complete_command out)
  _opbuilder_load(backend)
  _opbuilder_unpack_command(fix)
  if(fix STREQUAL "")
    _opbuilder_torch_runtime(version)
    string(REPLACE "<version>" "${version}" fix "${backend_install}")
  endif()
  set(${out} "${fix}" PARENT_SCOPE)
endfunction()

function(_opbuilder_no_sdk_problem out wanted rows)
  _opbuilder_load(torch)
  _opbuilder_candidate_table(table "${rows}")
  string(TOUPPER ${backend_runtime} runtime)
  set(need "torch ${torch_version}, which needs ${runtime} ${wanted}")
  _opbuilder_pinned_sdk(pinned)
  if(pinned)
    list(GET pinned 0 name)
    _opbuilder_unpin_command(fix ${name})
    set(problem "the SDK chosen with ${name} cannot be used with ${need}.${table}")
  else()
    _opbuilder_sdk_complete_command(fix)
    list(JOIN backend_variables ", " variables)
    list(JOIN backend_roots ", " roots)
    set(problem "no ${backend_label} SDK fits ${need}.${table}")
    string(
      APPEND problem
      "\nIt was looked for through ${variables} and PATH, beside torch, and in ${roots}."
    )
  endif()
  set(${out} "${problem}\nFix: ${fix}" PARENT_SCOPE)
endfunction()

function(_opbuilder_accept_sdk wanted rows)
  _opbuilder_load(toolkit)
  set(_OPBUILDER_SDK_${backend_name} "${toolkit_root}" CACHE INTERNAL "")
  if(NOT toolkit_version STREQUAL wanted)
    _opbuilder_note(
      STATUS
      "${backend_label}'s runtime is ${toolkit_version}, and torch's is ${wanted}"
    )
  endif()

  _opbuilder_sdk_complete_command(fix)
  set(refuse "")
  foreach(name IN LISTS toolkit_missing)
    _opbuilder_sdk_component(library header ${name})
    _opbuilder_load_component(${name})
    if(header AND NOT toolkit_${name}_headers AND NOT part_separate)
      set(text "${header} is needed, but the ${backend_label} SDK in ${toolkit_root} lacks it.")
      list(APPEND refuse ${header} "${text}\nFix: ${fix}")
    endif()
  endforeach()
  _opbuilder_stamp(toolkit_stamp ${toolkit_include_dirs} "${toolkit_cudart_library}")
  _opbuilder_make_view(toolkit_view sdk REFUSE ${refuse} STAMP "${toolkit_stamp}")
  # The compiler has its own place for that one.
  list(REMOVE_ITEM toolkit_include_dirs /usr/include)
  list(APPEND toolkit_view ${toolkit_include_dirs})
  set(toolkit_nvcc "")
  set(toolkit_missing_common "")
  _opbuilder_save(toolkit stamp view nvcc missing_common)
  _opbuilder_depend_on(${toolkit_include_dirs} ${toolkit_library_dirs})
  _opbuilder_record_toolkit("${rows}")
endfunction()

function(_opbuilder_sdk_define_runtime)
  _opbuilder_load(backend)
  _opbuilder_torch_libraries(libraries torch_${backend_runtime} c10_${backend_runtime})
  target_link_libraries(OpBuilder::TorchCUDA INTERFACE ${libraries})
  list(TRANSFORM backend_device_definitions REPLACE ".+" "$<$<COMPILE_LANGUAGE:CUDA,HIP>:\\0>")
  target_compile_definitions(
    OpBuilder::TorchCUDA
    INTERFACE ${backend_definitions} ${backend_device_definitions}
  )
  if(backend_runtime STREQUAL "cuda")
    _opbuilder_define_half_macros()
  endif()
endfunction()

function(_opbuilder_sdk_have_bf16 out)
  _opbuilder_load(backend toolkit)
  set(${out} FALSE PARENT_SCOPE)
  if(backend_bf16 AND ARGC GREATER 1 AND EXISTS "${toolkit_cudart_headers}/${backend_bf16}")
    set(${out} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Sets <out> to pairs <origin> <compiler>.
function(_opbuilder_sdk_clang_candidates out)
  _opbuilder_load(backend toolkit)
  # A distribution has many, and its own driver script knows the one that goes with the SDK.
  set(names "")
  _opbuilder_glob(scripts "${toolkit_root}" ${backend_named_in})
  foreach(script IN LISTS scripts)
    file(STRINGS "${script}" lines REGEX "clang\\+\\+-[0-9]+")
    string(REGEX MATCHALL "clang\\+\\+-[0-9]+" more "${lines}")
    list(APPEND names ${more})
  endforeach()
  list(TRANSFORM names PREPEND bin/)
  _opbuilder_glob(found "${toolkit_root}" ${names} ${backend_compilers})
  list(TRANSFORM found PREPEND "the SDK;")
  set(${out} "${found}" PARENT_SCOPE)
endfunction()

# The root to give to Clang.
function(_opbuilder_sdk_clang_root out)
  _opbuilder_load_only(toolkit root)
  set(${out} "${toolkit_root}" PARENT_SCOPE)
endfunction()

function(_opbuilder_sdk_clang_command out)
  _opbuilder_sdk_complete_command(${out})
  return(PROPAGATE ${out})
endfunction()
