# Checks of what an op needs from the machine, for opbuilder.OpBuilder.
include_guard(GLOBAL)

function(_opbuilder_require_command what name)
  _opbuilder_load(python)
  find_program(_opbuilder_command "${name}" HINTS "${python_prefix}/bin" NO_CACHE)
  if(NOT _opbuilder_command)
    _opbuilder_refuse(
      "${what} needs the command '${name}', which is not on PATH or in ${python_prefix}/bin.
Fix: install the package that has it"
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
      _opbuilder_refuse(
        "${target} needs the function ${symbol}, which ${library} does not have.
Fix: install a newer lib${name}"
      )
    endif()
  endforeach()
endfunction()
