# Completes a toolkit from torch's own packages, and presents it as a view and imported targets.
include_guard(GLOBAL)

# The roots inside the interpreter's environment, the one that torch came with first.
function(_opbuilder_own_toolkit_roots out)
  _opbuilder_load(python torch)
  set(roots "")
  foreach(folder IN LISTS python_wheel_roots)
    _opbuilder_glob(merged "${folder}" "cu[0-9][0-9]")
    list(APPEND roots ${merged} "${folder}")
  endforeach()
  set(prefixes "${python_prefixes}")
  list(FILTER prefixes EXCLUDE REGEX "^/usr(/local)?$")
  if(torch_known AND torch_installer STREQUAL "pip")
    list(APPEND roots ${prefixes})
  else()
    list(PREPEND roots ${prefixes})
  endif()
  set(${out} "${roots}" PARENT_SCOPE)
endfunction()

# Locates each component of the toolkit in the caller's kit_* variables. Sets kit_<name>_headers
# (a folder), kit_<name>_library, kit_found and kit_missing.
#
# Headers come from the toolkit, then from torch's packages of the same CUDA major. Libraries come
# in the other order, and one that torch has loaded beats all. With <borrow_libraries> off, none
# comes from the toolkit, which keeps another environment out of the RPATH.
function(_opbuilder_locate_components borrow_libraries)
  _opbuilder_load(torch)
  string(REGEX MATCH "^[0-9]+" major "${kit_version}")
  set(spare_includes "")
  set(spare_libraries "")
  set(loaded "")
  if(torch_known AND torch_cuda MATCHES "^${major}\\.")
    set(loaded "${torch_cuda_libraries}")
    _opbuilder_own_toolkit_roots(roots)
    foreach(root IN LISTS roots)
      _opbuilder_inspect_folders(own "${root}")
      if(own_runtime MATCHES "^${major}(\\.|$)")
        list(APPEND spare_includes ${own_include_dirs})
        list(APPEND spare_libraries ${own_library_dirs})
      endif()
    endforeach()
  else()
    set(borrow_libraries TRUE)
  endif()
  if(borrow_libraries)
    list(APPEND spare_libraries ${kit_library_dirs})
  endif()

  set(kit_found "")
  set(kit_missing "")
  _opbuilder_component_names(names)
  foreach(name IN LISTS names)
    _opbuilder_load_component(${name})
    set(complete TRUE)
    set(headers "")
    if(part_headers)
      list(GET part_headers 0 header)
      if(part_core)
        set(dirs ${kit_include_dirs})
      elseif(part_separate)
        set(dirs ${spare_includes} ${kit_include_dirs})
      else()
        set(dirs ${kit_include_dirs} ${spare_includes})
      endif()
      _opbuilder_folder_with(headers ${header} "${dirs}")
      if(headers STREQUAL "")
        set(complete FALSE)
      endif()
    endif()

    set(library "")
    if(name STREQUAL "nvcc")
      set(library "${kit_nvcc}")
    elseif(name STREQUAL "cudadevrt")
      _opbuilder_folder_with(library libcudadevrt.a "${kit_library_dirs}")
      list(TRANSFORM library APPEND /libcudadevrt.a)
    elseif(name STREQUAL "cuda_driver")
      _opbuilder_driver_library(library "${kit_library_dirs}")
    elseif(part_library)
      set(library "${loaded}")
      # Older wheels carry their own copies, with a hash in the name.
      list(FILTER library INCLUDE REGEX "/lib${part_library}(-[0-9a-f]+)?\\.so[^/]*$")
      if(library STREQUAL "")
        _opbuilder_shared_library(library ${part_library} "${spare_libraries}")
      else()
        list(GET library 0 library)
      endif()
    endif()
    if(library STREQUAL "" AND (part_library OR NOT part_headers))
      set(complete FALSE)
    endif()

    if(complete)
      list(APPEND kit_found ${name})
    else()
      list(APPEND kit_missing ${name})
    endif()
    set(kit_${name}_headers "${headers}" PARENT_SCOPE)
    set(kit_${name}_library "${library}" PARENT_SCOPE)
  endforeach()
  return(PROPAGATE kit_found kit_missing)
endfunction()

# The toolkit's stub of libcuda, else the driver itself, since wheels bring no stub.
function(_opbuilder_driver_library out library_dirs)
  list(TRANSFORM library_dirs APPEND /stubs)
  _opbuilder_system_glob(system /usr/lib/*-linux-gnu /usr/lib64 /usr/lib/wsl/lib)
  _opbuilder_shared_library(${out} cuda "${library_dirs};${system}")
  return(PROPAGATE ${out})
endfunction()

# The refusal for code that needs the missing component <name>. <what> says how it was asked for.
function(_opbuilder_missing_component_problem out name what)
  _opbuilder_load(toolkit)
  set(wanted ${toolkit_missing_common} ${name})
  list(REMOVE_DUPLICATES wanted)
  _opbuilder_cuda_install_command(fix "${toolkit_version}" ${wanted})
  list(JOIN wanted ", " wanted)
  set(
    ${out}
    "${what} is needed, but CUDA ${toolkit_version} here lacks ${wanted}.\nFix: ${fix}"
    PARENT_SCOPE
  )
endfunction()

# Makes the view of the chosen toolkit's headers, and stores it as toolkit_view.
function(_opbuilder_make_toolkit_view)
  _opbuilder_load(toolkit)
  set(links "")
  set(refuse "")
  _opbuilder_component_names(names)
  foreach(name IN LISTS names)
    _opbuilder_load_component(${name})
    if(NOT toolkit_${name}_headers STREQUAL "")
      _opbuilder_glob(entries "${toolkit_${name}_headers}" ${part_files})
      list(APPEND links ${entries})
    elseif(part_headers AND NOT part_separate)
      _opbuilder_missing_component_problem(problem ${name} "<header>")
      foreach(header IN LISTS part_headers)
        string(REPLACE "<header>" "${header}" text "${problem}")
        list(APPEND refuse ${header} "${text}")
      endforeach()
    endif()
  endforeach()
  # A folder that holds only CUDA is shown whole, with the parts that we have no entry for.
  _opbuilder_glob(foreign "${toolkit_cudart_headers}" stdio.h zlib.h "python3*")
  if(foreign STREQUAL "")
    _opbuilder_glob(entries "${toolkit_cudart_headers}" "*")
    list(APPEND links ${entries})
  endif()

  _opbuilder_make_view(toolkit_view cuda LINKS ${links} REFUSE ${refuse} STAMP "${toolkit_stamp}")
  _opbuilder_save(toolkit view)
endfunction()

# Defines <namespace>::<component> for each component that was found.
function(_opbuilder_define_toolkit_targets namespace)
  _opbuilder_load(toolkit)
  set(names ${toolkit_found})
  list(REMOVE_ITEM names nvcc crt)
  foreach(name IN LISTS names)
    _opbuilder_load_component(${name})
    set(target ${namespace}::${name})
    if(NOT TARGET ${target})
      add_library(${target} INTERFACE IMPORTED GLOBAL)
    endif()
    set(libraries "${toolkit_${name}_library}")
    set(options "")
    foreach(needed IN LISTS part_needs)
      list(APPEND libraries ${toolkit_${needed}_library})
    endforeach()
    if(name STREQUAL "cuda_driver")
      _opbuilder_link_without_rpath(options "${libraries}")
      set(libraries "")
    endif()
    # Not SYSTEM, because CPATH and -I in CXXFLAGS would then bring another toolkit in first.
    set_target_properties(
      ${target}
      PROPERTIES
        SYSTEM OFF
        INTERFACE_INCLUDE_DIRECTORIES "${toolkit_view}"
        INTERFACE_LINK_LIBRARIES "${libraries}"
        INTERFACE_LINK_OPTIONS "${options}"
    )
  endforeach()
endfunction()

# Link options for a stub. As a link library, CMake would put its folder in the RPATH.
function(_opbuilder_link_without_rpath out library)
  _opbuilder_genex_literal(library "${library}")
  set(${out} "$<HOST_LINK:LINKER:--no-as-needed>" "$<HOST_LINK:$<1:${library}>>" PARENT_SCOPE)
endfunction()
