# Presents the chosen toolkit as a view of its headers and imported targets.
include_guard(GLOBAL)

# The refusal for code that needs the missing component <name>. <what> says how it was asked for.
function(_opbuilder_missing_component_problem out name what)
  _opbuilder_load(toolkit)
  set(wanted ${toolkit_missing_common} ${name})
  list(REMOVE_DUPLICATES wanted)
  _opbuilder_do(complete_command fix ${wanted})
  list(JOIN wanted ", " wanted)
  _opbuilder_load_only(backend label)
  set(label CUDA)
  if(backend_label)
    set(label "${backend_label}")
  endif()
  set(text "${what} is needed, but ${label} ${toolkit_version} here lacks ${wanted}.")
  if(what STREQUAL "<header>" AND name IN_LIST toolkit_missing_common)
    _opbuilder_offer_to_provision(text toolkit)
  endif()
  set(${out} "${text}\nFix: ${fix}" PARENT_SCOPE)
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
    set(libraries "")
    set(options "")
    foreach(needed IN LISTS name part_needs)
      _opbuilder_linkable(library "${toolkit_${needed}_library}")
      list(APPEND libraries ${library})
    endforeach()
    if(name STREQUAL "cuda_driver" AND libraries MATCHES "/libcuda\\.[^/]*$")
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
