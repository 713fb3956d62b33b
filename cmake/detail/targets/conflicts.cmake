# Second copies of what a process can have only one of: pybind11's registry and the C++ runtime.
_opbuilder_include(base/inputs base/links base/state explain/report targets/properties)

# The include folders that come before a SYSTEM one, or may, when <target> is compiled.
function(_opbuilder_include_dirs_of out target closure)
  _opbuilder_get(dirs TARGET ${target} PROPERTY INCLUDE_DIRECTORIES)
  foreach(item IN LISTS closure)
    if(TARGET "${item}" AND NOT item MATCHES "^OpBuilder::")
      _opbuilder_get(more TARGET "${item}" PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
      list(APPEND dirs ${more})
    endif()
  endforeach()
  list(TRANSFORM dirs REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1")

  _opbuilder_get(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  _opbuilder_target_variable(flags ${target} CMAKE_CXX_FLAGS)
  string(REGEX REPLACE "SHELL:|[;>]" " " options "${options}")
  separate_arguments(words UNIX_COMMAND "${flags} ${options}")
  string(REGEX MATCHALL ";-I;?[^;]+" given ";${words}")
  list(TRANSFORM given REPLACE "^-I" "")
  _opbuilder_env(ambient CPATH)
  cmake_path(CONVERT "${ambient}" TO_CMAKE_PATH_LIST ambient)
  set(${out} ${dirs} ${given} ${ambient} PARENT_SCOPE)
endfunction()

# A pybind11 with other internals keeps its own registry of types, in which torch's classes are
# unknown. So torch's goes in front of it.
function(_opbuilder_put_torchs_pybind11_first target closure)
  _opbuilder_load(headers)
  _opbuilder_load_only(torch pybind11_abi stamp)
  if(
    NOT "OpBuilder::TorchPython" IN_LIST closure
    OR headers_pybind11 STREQUAL ""
    OR NOT headers_other_pybind11 STREQUAL ""
  )
    return()
  endif()
  _opbuilder_include_dirs_of(dirs ${target} "${closure}")
  foreach(dir IN LISTS dirs)
    set(header "${dir}/pybind11/detail/internals.h")
    if(NOT EXISTS "${header}")
      continue()
    endif()
    file(STRINGS "${header}" lines REGEX "define PYBIND11_INTERNALS_VERSION [0-9]+")
    if(torch_pybind11_abi AND NOT "${lines};" MATCHES " ${torch_pybind11_abi}[^0-9]")
      _opbuilder_link_folder(links pybind11 "${torch_stamp}" "${headers_pybind11}/pybind11")
      target_include_directories(${target} BEFORE PRIVATE "${links}")
      _opbuilder_note(STATUS
        "using torch's pybind11, and not the one in ${dir}, which cannot share types with torch"
      )
      return()
    endif()
  endforeach()
endfunction()

function(_opbuilder_warn_of_static_runtime target closure)
  get_target_property(type ${target} TYPE)
  string(REPLACE _LIBRARY _LINKER_FLAGS name CMAKE_${type})
  _opbuilder_target_variable(link_flags ${target} ${name})
  _opbuilder_target_variable(flags ${target} CMAKE_CXX_FLAGS)
  _opbuilder_get(old_style TARGET ${target} PROPERTY LINK_FLAGS)
  _opbuilder_get(options TARGET ${target} PROPERTY LINK_OPTIONS)
  foreach(item IN LISTS closure)
    if(TARGET "${item}")
      _opbuilder_get(more TARGET "${item}" PROPERTY INTERFACE_LINK_OPTIONS)
      list(APPEND options ${more})
    endif()
  endforeach()
  set(all "${link_flags} ${flags} ${old_style} ${options} ${closure}")
  # Flags that came through our own arguments are escaped.
  string(REPLACE "\\" "" all "${all}")
  if(all MATCHES "-static-libstdc\\+\\+|libstdc\\+\\+\\.a")
    _opbuilder_note(WARNING
      "${target} is linked with ${CMAKE_MATCH_0}, which puts a second C++ runtime beside torch's.
The two disagree on locales, and stream output can then crash."
      FIX "remove that, since the compiler was checked to need no newer libstdc++ than torch loads"
    )
  endif()
endfunction()

function(_opbuilder_check_conflicts target closure)
  _opbuilder_put_torchs_pybind11_first(${target} "${closure}")
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL "STATIC_LIBRARY")
    _opbuilder_warn_of_static_runtime(${target} "${closure}")
  endif()
endfunction()
