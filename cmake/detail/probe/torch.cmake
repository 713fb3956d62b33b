# Where torch's libraries and the environment's own lie, and which build of torch it is.
_opbuilder_include(base/cache base/files base/run base/state base/struct base/systems base/text
  probe/layouts
)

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
  _opbuilder_load_only(torch root)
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
  _opbuilder_load_only(python prefixes)
  set(dirs "")
  foreach(prefix IN LISTS python_prefixes)
    if(NOT prefix MATCHES "^/(usr(/local)?)?$")
      _opbuilder_layout_dirs(found ${kind} environment "${prefix}")
      list(APPEND dirs ${found})
    endif()
  endforeach()
  set(${out} "${dirs}" PARENT_SCOPE)
endfunction()

# The version of the back end's runtime that torch was built with, as major.minor, or "".
function(_opbuilder_torch_runtime out)
  _opbuilder_load_only(backend runtime)
  _opbuilder_load_only(torch cuda hip xpu)
  # Torch spells oneAPI 2025.3.1 as 20250301.
  string(REGEX REPLACE "^(20[0-9][0-9])0?([0-9]+)[0-9][0-9]$" "\\1.\\2" torch_xpu "${torch_xpu}")
  _opbuilder_major_minor(${out} "${torch_${backend_runtime}}")
  return(PROPAGATE ${out})
endfunction()

# Names a build of torch. <prefix> is `torch`, or `outside_torch`, among the caller's variables.
function(_opbuilder_describe_torch out prefix)
  set(text "torch ${${prefix}_version}")
  if(NOT ${prefix}_hip STREQUAL "")
    string(APPEND text " for HIP ${${prefix}_hip}")
  elseif(NOT ${prefix}_cuda STREQUAL "")
    string(APPEND text " for CUDA ${${prefix}_cuda}")
  endif()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Sets <out_version> to the version that torch was installed under, with its local part, and
# <out_metadata> to its dist-info folder. Either may be "". Neither needs torch to import.
function(_opbuilder_torch_distribution out_version out_metadata)
  _opbuilder_load_only(python depends)
  set(version "")
  set(metadata "")
  # These are in the order of sys.path.
  list(FILTER python_depends INCLUDE REGEX "/torch$")
  foreach(package IN LISTS python_depends)
    cmake_path(GET package PARENT_PATH folder)
    _opbuilder_glob(found "${folder}" "torch-[0-9]*-info")
    if(found MATCHES "^([^;]*/torch-([^/;-]+)[^/;]*\\.(dist|egg)-info)(;|$)")
      set(metadata "${CMAKE_MATCH_1}")
      set(version "${CMAKE_MATCH_2}")
      break()
    elseif(EXISTS "${package}/version.py")
      file(READ "${package}/version.py" text)
      if(text MATCHES "__version__ *= *['\"]([^'\"]+)")
        set(version "${CMAKE_MATCH_1}")
      endif()
      break()
    endif()
  endforeach()
  set(${out_version} "${version}" PARENT_SCOPE)
  set(${out_metadata} "${metadata}" PARENT_SCOPE)
endfunction()

# Whether torch itself was built with the names that Clang 18 and later give to some templates.
function(_opbuilder_torch_has_new_mangling out)
  _opbuilder_torch_libraries(library torch_cpu)
  _opbuilder_cache_read(answer mangling "${library}")
  if(answer STREQUAL "")
    # The file is too large for file(STRINGS).
    _opbuilder_run(search 120 grep -q -F TensorBase14const_data_ptrIfTn "${library}")
    string(COMPARE EQUAL "${search_status}" 0 answer)
    _opbuilder_cache_write(mangling "${library}" ${answer} "${library}")
  endif()
  set(${out} ${answer} PARENT_SCOPE)
endfunction()

# Sets <out> to the struct of the variable that makes torch load <library> in place of its own, or
# "".
function(_opbuilder_shadow_of out library)
  _opbuilder_load_only(torch shadows)
  set(${out} "" PARENT_SCOPE)
  foreach(shadow IN LISTS torch_shadows)
    _opbuilder_field(loaded "${shadow}" library)
    if(loaded STREQUAL library)
      set(${out} "${shadow}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()
