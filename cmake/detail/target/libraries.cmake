# What a target links.
include_guard(GLOBAL)

# Sets the properties, and not target_link_libraries(), so that the user may call that either way.
function(_opbuilder_link target)
  get_target_property(type ${target} TYPE)
  get_property(linked TARGET ${target} PROPERTY LINK_LIBRARIES)
  foreach(item IN LISTS ARGN)
    if(item MATCHES "^OpBuilder::" AND item IN_LIST linked)
      continue()
    endif()
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${item}")
    if(NOT type STREQUAL "MODULE_LIBRARY")
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${item}")
    endif()
  endforeach()
endfunction()

# Gives <target> CUDA's headers and libraries, finding a toolkit if there is none yet.
function(_opbuilder_link_cuda target)
  if(NOT TARGET OpBuilder::TorchCUDA)
    _opbuilder_torch_without_cuda_problem(problem)
    if(problem STREQUAL "")
      _opbuilder_find_toolkit(problem REQUIRE cudart crt)
    endif()
    if(NOT problem STREQUAL "")
      _opbuilder_refuse("${target}: ${problem}")
    endif()
    _opbuilder_define_torch_cuda_target()
    _opbuilder_print_summary()
  endif()
  _opbuilder_link(${target} OpBuilder::TorchCUDA)
endfunction()

# The toolkit component that the link item <item> means, or "".
function(_opbuilder_component_named out item)
  string(REGEX REPLACE "^OpBuilder::" "" name "${item}")
  string(REGEX REPLACE "^cuda$" cuda_driver name "${name}")
  _opbuilder_component_names(names)
  list(REMOVE_ITEM names nvcc crt)
  if(name IN_LIST names AND (item MATCHES "^OpBuilder::" OR NOT TARGET "${item}"))
    set(${out} ${name} PARENT_SCOPE)
  else()
    set(${out} "" PARENT_SCOPE)
  endif()
endfunction()

function(_opbuilder_add_libraries target _items)
  foreach(item IN LISTS ${_items})
    string(REGEX REPLACE "^-l([^:])" "\\1" item "${item}")
    _opbuilder_component_named(component "${item}")
    if(component OR item STREQUAL "OpBuilder::TorchCUDA")
      if(NOT _OpBuilder_CUDA_FALLBACK)
        _opbuilder_link_cuda(${target})
        list(TRANSFORM component PREPEND OpBuilder::)
        _opbuilder_link(${target} ${component})
      endif()
    elseif(TARGET "${item}" OR item MATCHES "^-|::|\\$<")
      _opbuilder_link(${target} "${item}")
    elseif(item MATCHES "/|\\.(a|dylib|so[.0-9]*)$")
      _opbuilder_add_library_file(${target} "${item}")
    else()
      # It may yet turn out to be a target, so it is looked for at the end.
      _opbuilder_link(${target} "${item}")
      set_property(TARGET ${target} APPEND PROPERTY _OPBUILDER_LIBRARY_NAMES "${item}")
    endif()
  endforeach()
endfunction()

function(_opbuilder_add_library_file target written)
  cmake_path(ABSOLUTE_PATH written NORMALIZE OUTPUT_VARIABLE path)
  if(NOT EXISTS "${path}" AND NOT written MATCHES "/")
    _opbuilder_environment_dirs(dirs lib)
    _opbuilder_folder_with(folder "${written}" "${dirs};${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES}")
    if(NOT folder STREQUAL "")
      set(path "${folder}/${written}")
    endif()
  endif()
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${path}" will_be_built)
  if(NOT EXISTS "${path}" AND NOT will_be_built)
    _opbuilder_refuse(
      "${target}: the library ${path} does not exist.
Fix: correct its path in LIBRARIES"
    )
  elseif(path MATCHES "/stubs/[^/]*$")
    _opbuilder_link_without_rpath(options "${path}")
    target_link_options(${target} PUBLIC ${options})
  else()
    _opbuilder_link(${target} "${path}")
  endif()
endfunction()

# Sets <out> to the file for -l<name>, to <name> if the linker will find it, or to "".
function(_opbuilder_find_library out target name)
  _opbuilder_load(torch)
  get_property(given TARGET ${target} PROPERTY LINK_DIRECTORIES)
  _opbuilder_environment_dirs(own lib)
  _opbuilder_target_variable(implicit ${target} CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
  set(dirs ${given} "${torch_root}/lib" ${own})
  foreach(dir IN LISTS dirs)
    _opbuilder_glob(
      found
      "${dir}"
      "lib${name}.so"
      "lib${name}.dylib"
      "lib${name}.a"
      "lib${name}.so.*"
    )
    if(NOT found STREQUAL "")
      list(GET found 0 ${out})
      return(PROPAGATE ${out})
    endif()
  endforeach()

  set(${out} "${name}" PARENT_SCOPE)
  foreach(suffix IN ITEMS so a tbd)
    _opbuilder_folder_with(folder "lib${name}.${suffix}" "${implicit}")
    if(NOT folder STREQUAL "")
      return()
    endif()
  endforeach()

  unset(_opbuilder_library)
  find_library(_opbuilder_library "${name}" NO_CACHE)
  get_property(options TARGET ${target} PROPERTY LINK_OPTIONS)
  get_property(items TARGET ${target} PROPERTY LINK_LIBRARIES)
  if(_opbuilder_library)
    set(${out} "${_opbuilder_library}" PARENT_SCOPE)
  elseif(NOT ";${options};${items}" MATCHES "[;: ]-L" AND NOT given MATCHES "\\$<")
    set(${out} "" PARENT_SCOPE)
  endif()
endfunction()

# Replaces each bare name from LIBRARIES with its file.
function(_opbuilder_resolve_library_names target)
  get_property(names TARGET ${target} PROPERTY _OPBUILDER_LIBRARY_NAMES)
  foreach(name IN LISTS names)
    if(TARGET "${name}")
      continue()
    endif()
    _opbuilder_find_library(path ${target} "${name}")
    if(path STREQUAL "")
      _opbuilder_refuse_library(${target} "${name}")
    elseif(NOT IS_ABSOLUTE "${path}")
      continue()
    endif()
    foreach(property IN ITEMS LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
      get_property(items TARGET ${target} PROPERTY ${property})
      string(REPLACE ";${name};" ";${path};" items ";${items};")
      string(REGEX REPLACE "^;|;$" "" items "${items}")
      set_property(TARGET ${target} PROPERTY ${property} "${items}")
    endforeach()

    # The header that belongs to this copy must beat the system's.
    cmake_path(GET path PARENT_PATH folder)
    _opbuilder_glob(headers "${folder}/../include" "${name}.h" "${name}")
    if(NOT headers STREQUAL "")
      _opbuilder_make_view(view library LINKS ${headers})
      target_include_directories(${target} SYSTEM PUBLIC "$<BUILD_INTERFACE:${view}>")
    endif()
  endforeach()
endfunction()

function(_opbuilder_refuse_library target name)
  _opbuilder_environment_dirs(dirs lib)
  list(APPEND dirs "the compiler's and CMake's own folders")
  list(JOIN dirs "\n  " dirs)
  set(redhat_name "${name}-devel")
  if(name STREQUAL "numa")
    set(redhat_name numactl-devel)
  endif()
  _opbuilder_native_install(fix "lib${name}" "lib${name}-dev" "${redhat_name}")
  _opbuilder_refuse(
    "${target} needs the library '${name}', which is no target or keyword, and lib${name} is not in
  ${dirs}
Give its path in LIBRARIES, or install it. The package's name may differ.
Fix: ${fix}"
  )
endfunction()

# Every target and file that <target> links, directly or not.
function(_opbuilder_link_closure out target)
  get_property(queue TARGET ${target} PROPERTY LINK_LIBRARIES)
  set(closure "")
  while(NOT "${queue}" STREQUAL "")
    list(POP_FRONT queue item)
    string(
      REGEX REPLACE "^\\$<(LINK_ONLY|BUILD_INTERFACE|LINK_LIBRARY):([A-Z_]+,)?(.*)>$"
      "\\3"
      item
      "${item}"
    )
    if(item IN_LIST closure)
      continue()
    endif()
    list(APPEND closure "${item}")
    if(TARGET "${item}")
      get_property(more TARGET "${item}" PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND queue ${more})
    endif()
  endwhile()
  set(${out} "${closure}" PARENT_SCOPE)
endfunction()

# Refuses a toolkit component that is linked but not installed.
function(_opbuilder_check_components target closure)
  list(FILTER closure INCLUDE REGEX "^OpBuilder::")
  foreach(item IN LISTS closure)
    _opbuilder_component_named(component "${item}")
    if(NOT TARGET ${item} AND (component OR item STREQUAL "OpBuilder::TorchCUDA"))
      _opbuilder_link_cuda(${target})
      if(NOT TARGET ${item})
        _opbuilder_missing_component_problem(problem ${component} ${component})
        _opbuilder_refuse("${target}: ${problem}")
      endif()
    endif()
  endforeach()
endfunction()
