# Completes a toolkit from torch's own packages.
_opbuilder_include(base/files base/machine base/state base/struct base/systems base/tables
  probe/components probe/layouts probe/provisioned probe/toolkit probe/versions
)

# Sets <out> to where each component of <toolkit> is: <name>_headers (a folder), <name>_library and
# <name>_dll, and the lists `found` and `missing`.
#
# Headers come from the toolkit, then from torch's packages of the same CUDA major, then from what
# was provisioned. Libraries come from the first two in the other order, and one that torch has
# loaded beats all. None comes from a toolkit that is <borrowed>, which keeps
# another environment out of the RPATH.
function(_opbuilder_locate_components out toolkit borrowed)
  _opbuilder_unpack(its "${toolkit}")
  _opbuilder_load_only(torch cuda cuda_libraries)
  string(REGEX MATCH "^[0-9]+" major "${its_version}")
  set(spare_includes "")
  set(spare_libraries "")
  set(spare_dlls "")
  set(loaded "")
  if(torch_known AND torch_cuda MATCHES "^${major}\\.")
    set(loaded "${torch_cuda_libraries}")
    _opbuilder_is_foreign_system(foreign)
    if(foreign)
      set(loaded "")
    endif()
    _opbuilder_own_toolkit_roots(roots)
    foreach(root IN LISTS roots)
      _opbuilder_inspect_folders(own "${root}")
      if(own_runtime MATCHES "^${major}(\\.|$)")
        list(APPEND spare_includes ${own_include_dirs})
        list(APPEND spare_libraries ${own_library_dirs})
        list(APPEND spare_dlls ${own_dll_dirs})
      endif()
    endforeach()
    _opbuilder_provisioned_headers(provisioned ${major})
    list(APPEND spare_includes ${provisioned})
  else()
    set(borrowed FALSE)
  endif()
  if(NOT borrowed)
    list(APPEND spare_libraries ${its_library_dirs})
    list(APPEND spare_dlls ${its_dll_dirs})
  endif()

  set(fields "")
  set(found "")
  set(missing "")
  _opbuilder_component_names(names)
  foreach(name IN LISTS names)
    _opbuilder_load_entry(part component ${name} headers library core separate)
    set(complete TRUE)
    set(headers "")
    if(part_headers)
      list(GET part_headers 0 header)
      if(part_core)
        set(dirs "${its_include_dirs}")
      elseif(part_separate)
        set(dirs "${spare_includes};${its_include_dirs}")
      else()
        set(dirs "${its_include_dirs};${spare_includes}")
      endif()
      list(REMOVE_ITEM dirs "")
      _opbuilder_folder_with(headers ${header} "${dirs}")
      if(headers STREQUAL "")
        set(complete FALSE)
      endif()
    endif()

    set(library "")
    set(dll "")
    if(name STREQUAL "nvcc")
      set(library "${its_nvcc}")
    elseif(name STREQUAL "cudadevrt")
      _opbuilder_library_file(library static cudadevrt "${its_library_dirs}")
    elseif(name STREQUAL "cuda_driver")
      _opbuilder_driver_library(library "${its_library_dirs}")
    elseif(part_library)
      _opbuilder_library_for_headers(library ${name} "${headers}" "${loaded}" "${spare_libraries}")
      _opbuilder_component_dll(dll ${part_library} "${loaded}" "${spare_dlls}")
      if(library STREQUAL "")
        set(library "${dll}")
      endif()
    endif()
    if(library STREQUAL "" AND (part_library OR NOT part_headers))
      set(complete FALSE)
    endif()

    if(complete)
      list(APPEND found ${name})
    else()
      list(APPEND missing ${name})
    endif()
    foreach(key IN ITEMS headers library dll)
      _opbuilder_append_field(fields ${name}_${key} "${${key}}")
    endforeach()
  endforeach()
  _opbuilder_struct(${out} "${fields}" found missing)
  return(PROPAGATE ${out})
endfunction()

# The library of <component>: one of <loaded>, else one in <dirs>.
# Torch may also load another CUDA's wheel, whose library has another soname and is no use to us.
function(
  _opbuilder_library_for_headers
  out
  component
  headers
  loaded
  dirs
)
  _opbuilder_load_entry(part component ${component} library)
  # Older wheels carry their own copies, with a hash in the name.
  list(FILTER loaded INCLUDE REGEX "/lib${part_library}(-[0-9a-f]+)?\\.so[^/]*$")
  set(fitting "${loaded}")
  if(loaded)
    _opbuilder_header_version(version ${component} "${headers}")
    string(REGEX MATCH "^[0-9]+" major "${version}")
    list(FILTER fitting INCLUDE REGEX "\\.so(\\.${major}[.0-9]*)?$")
  endif()
  set(spare "")
  if(NOT fitting)
    _opbuilder_library_file(spare link ${part_library} "${dirs}")
  endif()
  list(APPEND fitting ${spare} ${loaded})
  string(REGEX MATCH "^[^;]+" library "${fitting}")
  set(${out} "${library}" PARENT_SCOPE)
endfunction()

# The toolkit's stub of libcuda, else the driver itself, since wheels bring no stub.
function(_opbuilder_driver_library out library_dirs)
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    # An import library is a stub already.
    _opbuilder_library_file(${out} link cuda "${library_dirs}")
    return(PROPAGATE ${out})
  endif()
  list(TRANSFORM library_dirs APPEND /stubs)
  _opbuilder_target_machine(machine)
  _opbuilder_foreign_machine(foreign)
  # A Jetson keeps it in a folder of its own.
  set(folders "" /nvidia /tegra)
  list(TRANSFORM folders PREPEND "/usr/lib/${machine}-linux-gnu")
  if(NOT foreign)
    list(APPEND folders /usr/lib/*-linux-gnu /usr/lib64 /usr/lib/wsl/lib)
  endif()
  _opbuilder_system_glob(system ${folders})
  _opbuilder_library_file(${out} link cuda "${library_dirs};${system}")
  return(PROPAGATE ${out})
endfunction()

# The DLL that will load for the library <name>, or "", as always elsewhere than on Windows.
# Torch's wheels bring copies of their own, and a process loads one DLL of each name.
function(_opbuilder_component_dll out name loaded dirs)
  list(FILTER loaded INCLUDE REGEX "\\.dll$")
  list(TRANSFORM loaded REPLACE "/[^/]*$" "")
  list(REMOVE_DUPLICATES loaded)
  _opbuilder_library_file(${out} dll "${name}" "${loaded};${dirs}")
  return(PROPAGATE ${out})
endfunction()
