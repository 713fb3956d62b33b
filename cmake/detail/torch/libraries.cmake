# Where torch's libraries and the environment's own lie.
include_guard(GLOBAL)

# The file that links the library <name> of the torch in <root>, or "".
function(_opbuilder_torch_library_in out root name)
  set(dirs "${root}/lib")
  if(root MATCHES "^(.*)/[Ll]ib/site-packages/torch$")
    # On Windows, conda moves most of them and leaves no links.
    list(APPEND dirs "${CMAKE_MATCH_1}/Library/lib")
  endif()
  _opbuilder_library_file(${out} link ${name} "${dirs}")
  return(PROPAGATE ${out})
endfunction()

# The real files of torch's libraries. In conda, torch/lib holds only links to them.
function(_opbuilder_torch_libraries out)
  _opbuilder_load(torch)
  set(paths "")
  foreach(name IN LISTS ARGN)
    _opbuilder_torch_library_in(found "${torch_root}" ${name})
    foreach(path IN LISTS found)
      file(REAL_PATH "${path}" path)
      list(APPEND paths "${path}")
    endforeach()
  endforeach()
  set(${out} "${paths}" PARENT_SCOPE)
endfunction()

# The environment's own folders of <kind> "include", "lib" or "dll", which nothing searches unasked.
function(_opbuilder_environment_dirs out kind)
  _opbuilder_load(python)
  set(dirs "")
  foreach(prefix IN LISTS python_prefixes)
    if(NOT prefix MATCHES "^/(usr(/local)?)?$")
      _opbuilder_layout_dirs(found ${kind} environment "${prefix}")
      list(APPEND dirs ${found})
    endif()
  endforeach()
  set(${out} "${dirs}" PARENT_SCOPE)
endfunction()
