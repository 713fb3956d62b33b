# Compares a toolkit's headers with the libraries that will really load.
#
# Newer headers declare, and in places call, functions that an older library lacks. That shows only
# when the module is imported.
_opbuilder_include(base/inputs base/state base/struct base/tables base/text choose/choices
  probe/components probe/torch probe/versions probe/wheels
)

# Sets <out> to each component's header_version and library_version, and to a library's own headers
# where the toolkit's are newer. Sets <out_problem> where that is no cure. Adds to the caller's
# `notes`.
function(_opbuilder_check_skew out out_problem toolkit)
  _opbuilder_unpack(its "${toolkit}")
  _opbuilder_load_only(torch cuda)
  _opbuilder_major_minor(wanted "${torch_cuda}")
  _opbuilder_setting(skip_check OPBUILDER_SKIP_CUDA_CHECK OFF)
  set(fields "")
  set(problem "")
  foreach(name IN LISTS its_found)
    _opbuilder_load_entry(part component ${name} headers library version core wheel)
    set(headers "${its_${name}_headers}")
    set(library "${its_${name}_library}")
    set(declared "")
    set(present "")
    if(part_headers AND part_library)
      _opbuilder_library_version(present "${library}")
      _opbuilder_headers_beside(beside "${library}")
      file(REAL_PATH "${headers}" real)
      if(present STREQUAL "" AND part_version)
        _opbuilder_header_version(present ${name} "${beside}")
      endif()
      set(declared "${present}")
      if(NOT real STREQUAL beside)
        _opbuilder_header_version(declared ${name} "${real}")
      endif()
    endif()

    if(present AND declared VERSION_GREATER present AND wanted)
      _opbuilder_cause_of_library(cause ${name} "${library}")
      _opbuilder_struct(skew name headers library declared present cause)
      _opbuilder_header_version(own ${name} "${beside}")
      list(GET part_headers 0 header)
      if(NOT cause STREQUAL "" AND its_version VERSION_LESS_EQUAL wanted AND NOT skip_check)
        # Torch itself was built against a newer one, so other headers would not help.
        if(problem STREQUAL "")
          _opbuilder_struct(problem code=old_library "${skew}")
        endif()
      elseif(NOT part_core AND EXISTS "${beside}/${header}" AND (NOT own OR own STREQUAL present))
        _opbuilder_add_note(code=own_headers wheel=${part_wheel} declared present)
        set(headers "${beside}")
        set(declared ${present})
      else()
        _opbuilder_add_note(code=newer_headers subject=${name} ${skew})
      endif()
    endif()
    _opbuilder_append_field(fields ${name}_headers "${headers}")
    string(APPEND fields "&${name}_header_version=${declared}&${name}_library_version=${present}")
  endforeach()
  set(${out} "${fields}" PARENT_SCOPE)
  set(${out_problem} "${problem}" PARENT_SCOPE)
  return(PROPAGATE notes)
endfunction()

# Sets <out> to the variable or the stray wheel that makes torch load <library>, or to "".
function(_opbuilder_cause_of_library out component library)
  _opbuilder_shadow_of(shadow "${library}")
  if(shadow STREQUAL "")
    _opbuilder_stray_wheel_of(${out} ${component} "${library}")
  else()
    _opbuilder_struct(${out} "${shadow}" code=shadow)
  endif()
  return(PROPAGATE ${out})
endfunction()
