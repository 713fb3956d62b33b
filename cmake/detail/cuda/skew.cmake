# Compares the chosen toolkit's headers with the libraries that will really load.
#
# Newer headers declare, and in places call, functions that an older library lacks. That shows only
# when the module is imported.
include_guard(GLOBAL)

# Says what follows from the component <name> having newer headers than its library.
# Sets <out_problem>, or <out_headers> to a folder of headers that fit.
function(
  _opbuilder_handle_skew
  out_problem
  out_headers
  name
  declared
  present
)
  _opbuilder_load(torch toolkit)
  set(library "${toolkit_${name}_library}")
  set(
    skew
    "the ${name} headers in ${toolkit_${name}_headers} are ${declared}, but the library that loads is ${present}"
  )
  _opbuilder_shadow_cause(cause "${library}")
  if(cause STREQUAL "")
    _opbuilder_stray_wheel_cause(cause "${library}")
  endif()
  _opbuilder_major_minor(wanted "${torch_cuda}")
  _opbuilder_setting(skip_check OPBUILDER_SKIP_CUDA_CHECK OFF)
  _opbuilder_headers_beside(beside "${library}")
  _opbuilder_header_version(own "${beside}")
  list(GET part_headers 0 header)

  if(NOT cause STREQUAL "" AND toolkit_version VERSION_LESS_EQUAL wanted AND NOT skip_check)
    # Torch itself was built against a newer one, so other headers would not help.
    set(
      problem
      "${skew}:\n  ${library}\nCode that calls a newer function would not import.\n${cause}"
    )
    set(${out_problem} "${problem}" PARENT_SCOPE)
  elseif(NOT part_core AND EXISTS "${beside}/${header}" AND (NOT own OR own STREQUAL present))
    set(${out_headers} "${beside}" PARENT_SCOPE)
    _opbuilder_note(
      STATUS
      "using the ${part_wheel} headers that came with its library (${present}), since the toolkit's are newer (${declared})"
    )
  else()
    if(cause STREQUAL "")
      set(parts ${name})
      if(part_core)
        _opbuilder_compiling_components(parts)
      endif()
      _opbuilder_cuda_install_command(cause "${wanted}" ${parts})
      string(PREPEND cause "Fix: ")
    endif()
    set(text "${skew}. Code that calls a newer function will not import.\n${cause}")
    _opbuilder_record_finding(warning ${name} "${text}")
    _opbuilder_note(STATUS "${text}")
  endif()
endfunction()

# Stores each component's header_version and library_version in the group `toolkit`, and moves
# to a library's own headers where the toolkit's are newer. Sets <out_problem> where that is no cure.
function(_opbuilder_check_skew out_problem)
  _opbuilder_load(torch toolkit)
  set(problems "")
  foreach(name IN LISTS toolkit_found)
    _opbuilder_load_component(${name})
    set(declared "")
    set(present "")
    if(part_headers AND part_library)
      _opbuilder_library_version(present "${toolkit_${name}_library}")
      _opbuilder_headers_beside(beside "${toolkit_${name}_library}")
      file(REAL_PATH "${toolkit_${name}_headers}" headers)
      if(present STREQUAL "" AND part_version)
        _opbuilder_header_version(present "${beside}")
      endif()
      if(headers STREQUAL beside)
        set(declared "${present}")
      else()
        _opbuilder_header_version(declared "${headers}")
      endif()
    endif()

    if(present AND declared VERSION_GREATER present AND torch_known AND torch_cuda)
      set(problem "")
      set(fitting "")
      _opbuilder_handle_skew(problem fitting ${name} ${declared} ${present})
      if(NOT fitting STREQUAL "")
        set(toolkit_${name}_headers "${fitting}")
        set(declared ${present})
      elseif(problems STREQUAL "")
        set(problems "${problem}")
      endif()
    endif()
    set(toolkit_${name}_header_version "${declared}")
    set(toolkit_${name}_library_version "${present}")
    _opbuilder_save(toolkit ${name}_headers ${name}_header_version ${name}_library_version)
  endforeach()
  set(${out_problem} "${problems}" PARENT_SCOPE)
endfunction()
