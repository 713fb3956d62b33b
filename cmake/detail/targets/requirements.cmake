# Checks of what an op needs from the machine, for opbuilder.OpBuilder.
_opbuilder_include(base/files base/run base/state explain/explain explain/report explain/wording
  probe/linking targets/import_libraries targets/libraries targets/library_names
)

function(_opbuilder_require_command what name)
  _opbuilder_load_only(python prefix)
  find_program(_opbuilder_command "${name}" HINTS "${python_prefix}/bin" NO_CACHE)
  if(NOT _opbuilder_command)
    _opbuilder_refuse(
      "${what} needs the command '${name}', which is not on PATH or in ${python_prefix}/bin."
      FIX "install the package that has it"
    )
  endif()
endfunction()

# Links a program that calls each function, from the library that <target> would get for <name>.
function(_opbuilder_require_functions target name)
  _opbuilder_load(cxx)
  _opbuilder_look_up_library_names(${target})
  _opbuilder_component_named(component "${name}")
  if(component)
    _opbuilder_load(toolkit)
    set(library "${toolkit_${component}_library}")
  else()
    _opbuilder_find_library(library ${target} "${name}")
  endif()
  if(library STREQUAL "")
    _opbuilder_refuse_library(${target} "${name}")
  elseif(NOT IS_ABSOLUTE "${library}")
    set(library "-l${library}")
  endif()

  _opbuilder_work_dir(work)
  _opbuilder_rpath_free_specs(specs "${cxx_path}")
  set(
    command
    ${specs}
    -w
    call.cpp
    "${library}"
    -Wl,--allow-shlib-undefined
    -o
    call
  )
  if(MSVC)
    _opbuilder_linkable(library "${library}")
    _opbuilder_make_import_libraries()
    string(REGEX REPLACE "^-l(.*)" "\\1.lib" library "${library}")
    set(command /nologo /w call.cpp "${library}")
  endif()
  foreach(symbol IN LISTS ARGN)
    file(
      WRITE "${work}/call.cpp"
      "extern \"C\" char ${symbol}();\nint main() { return ${symbol}(); }\n"
    )
    _opbuilder_run(link 60 "${cxx_path}" ${command})
    if(NOT link_status STREQUAL "0")
      _opbuilder_refuse("${target} needs the function ${symbol}, which ${library} does not have."
        FIX "install a newer lib${name}"
      )
    endif()
  endforeach()
endfunction()

# Cuts the default architectures to <supported>, whose items are like 8.6, 9.0a or 8.0+, or refuses.
function(_opbuilder_supported_architectures out what supported)
  _opbuilder_load(archs)
  _opbuilder_refuse_if("${archs_unusable}")
  _opbuilder_load_only(backend toolkit)
  if(NOT backend_toolkit STREQUAL "cuda")
    # These are NVIDIA's numbers, and say nothing of another maker's GPUs.
    set(${out} "${archs_list}" PARENT_SCOPE)
    return()
  endif()
  set(kept "")
  foreach(item IN LISTS archs_list)
    string(REGEX MATCH "^([0-9]+)[af]?(.*)$" ignored ${item})
    set(number ${CMAKE_MATCH_1})
    set(kind "${CMAKE_MATCH_2}")
    foreach(rule IN LISTS supported)
      if(NOT rule MATCHES "^([0-9]+)\\.([0-9])([af+]?)$")
        _opbuilder_refuse("${what}: '${rule}' is no architecture."
          FIX "write one like 8.6, 9.0a or 8.0+"
        )
      endif()
      set(floor ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
      if(number EQUAL floor AND CMAKE_MATCH_3 MATCHES "[af]")
        list(APPEND kept ${floor}${CMAKE_MATCH_0}${kind})
      elseif(number EQUAL floor OR (rule MATCHES "\\+$" AND number GREATER floor))
        list(APPEND kept ${item})
      endif()
    endforeach()
  endforeach()
  if(kept STREQUAL "")
    list(JOIN supported " " supported)
    list(JOIN archs_list " " wanted)
    _opbuilder_origin_words(origin "${archs_origin}")
    _opbuilder_refuse("${what} supports the architectures ${supported}, and the build is for ${wanted} (from ${origin})."
      FIX "to build for another GPU, name it in TORCH_CUDA_ARCH_LIST"
    )
  endif()
  set(${out} "${kept}" PARENT_SCOPE)
endfunction()
