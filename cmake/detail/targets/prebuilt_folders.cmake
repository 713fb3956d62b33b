# Where opbuilder_find_prebuilt() looks. These read its arg_* variables.
_opbuilder_include(base/backends base/files base/inputs base/state base/struct
  choose/sdk_candidates enable/commit explain/report probe/python probe/torch
)

function(_opbuilder_check_prebuilt_arguments caller target)
  _opbuilder_backends_with(sdks sdk)
  list(JOIN sdks ", " names)
  # A misspelt keyword lands among the values of the list before it.
  set(stray ${arg_PATTERNS} ${arg_PACKAGES})
  list(FILTER stray INCLUDE REGEX "^[A-Z_][A-Z_][A-Z_][A-Z_]+$")
  list(PREPEND stray ${arg_UNPARSED_ARGUMENTS})
  set(bad_packages ${arg_PACKAGES})
  list(FILTER bad_packages EXCLUDE REGEX "^[A-Za-z_][A-Za-z0-9_.]*$")
  if(NOT "${stray}" STREQUAL "")
    list(GET stray 0 word)
    _opbuilder_refuse("${caller}: unknown keyword or stray argument '${word}'."
      FIX "use PATTERNS, PATHS, PACKAGES, SDK, OPTIONAL or QUIET"
    )
  elseif("${arg_PATTERNS}" STREQUAL "")
    _opbuilder_refuse("${caller}: no file is named."
      FIX "give patterns such as PATTERNS libvendor*.so"
    )
  elseif(NOT "${bad_packages}" STREQUAL "")
    _opbuilder_refuse("${caller}: '${bad_packages}' is no name that Python imports."
      FIX "give that name in PACKAGES, or a folder in PATHS"
    )
  elseif(
    "SDK" IN_LIST arg_KEYWORDS_MISSING_VALUES
    OR (DEFINED arg_SDK AND NOT arg_SDK IN_LIST sdks)
  )
    _opbuilder_refuse("${caller}: '${arg_SDK}' is no SDK that OpBuilder knows."
      FIX "use one of ${names}, or give its folders in PATHS"
    )
  elseif(TARGET "${target}")
    _opbuilder_refuse("${caller}: there is a target of that name already."
      FIX "choose another name, or call this once"
    )
  endif()
endfunction()

# Sets <out_roots> to the roots of the SDK that was named or that torch is for, <out_libraries> and
# <out_packages> to the patterns of its folders, and <out_words> to where it is looked for.
function(_opbuilder_prebuilt_sdk out_roots out_libraries out_packages out_words)
  _opbuilder_load(backend)
  _opbuilder_load_only(toolkit root)
  set(roots "")
  if(DEFINED arg_SDK AND NOT arg_SDK STREQUAL backend_name)
    _opbuilder_backend_entry(entry ${arg_SDK})
    _opbuilder_assume(backend "${entry}")
    _opbuilder_load(backend)
  elseif(backend_toolkit STREQUAL "sdk")
    set(roots "${toolkit_root}")
  endif()
  set(words "")
  if(roots STREQUAL "" AND backend_toolkit STREQUAL "sdk")
    _opbuilder_sdk_candidates(candidates)
    foreach(candidate IN LISTS candidates)
      _opbuilder_field(root "${candidate}" path)
      # Two releases are never mixed.
      if(roots STREQUAL "" AND IS_DIRECTORY "${root}")
        set(roots "${root}")
      endif()
    endforeach()
    if(roots STREQUAL "")
      list(GET backend_variables 0 variable)
      list(JOIN backend_roots ", " usual)
      set(words "the ${backend_label} SDK, which is not in ${variable} or in ${usual}")
    endif()
  endif()
  set(${out_roots} "${roots}" PARENT_SCOPE)
  set(${out_libraries} "${backend_lib}" PARENT_SCOPE)
  set(${out_packages} "${backend_python}" PARENT_SCOPE)
  set(${out_words} "${words}" PARENT_SCOPE)
endfunction()

# Sets <out> to the folders in order, and <out_places> to lines that describe the search.
function(_opbuilder_prebuilt_folders out out_places)
  _opbuilder_decide(ignored TORCH OPTIONAL)
  _opbuilder_load_only(python executable)
  _opbuilder_prebuilt_sdk(sdk sdk_libraries sdk_packages no_sdk)
  set(folders "")
  set(absent ${no_sdk})
  foreach(path IN LISTS arg_PATHS)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    string(REGEX REPLACE "(.)/$" "\\1" path "${path}")
    list(APPEND folders "${path}")
  endforeach()

  foreach(name IN LISTS arg_PACKAGES)
    _opbuilder_python_package_folders(found ${name})
    if(found STREQUAL "")
      list(APPEND absent "the package ${name}, which ${python_executable} does not have")
    endif()
    string(REPLACE . / relative ${name})
    list(TRANSFORM sdk_packages APPEND /${relative} OUTPUT_VARIABLE patterns)
    foreach(root IN LISTS sdk)
      list(TRANSFORM patterns PREPEND "${root}/" OUTPUT_VARIABLE more)
      list(APPEND found ${more})
    endforeach()
    foreach(folder IN LISTS found)
      _opbuilder_glob(inside "${folder}" lib lib64 libs .libs)
      list(APPEND folders "${folder}" ${inside})
      # Where auditwheel puts a wheel's libraries.
      if(IS_DIRECTORY "${folder}.libs")
        list(APPEND folders "${folder}.libs")
      endif()
    endforeach()
  endforeach()

  foreach(root IN LISTS sdk)
    _opbuilder_glob(more "${root}" ${sdk_libraries})
    list(APPEND folders ${more})
  endforeach()
  _opbuilder_environment_dirs(more lib)
  list(APPEND folders ${more})
  list(REMOVE_DUPLICATES folders)
  _opbuilder_depend_on(${folders})
  set(${out} "${folders}" PARENT_SCOPE)
  set(${out_places} ${folders} ${absent} PARENT_SCOPE)
endfunction()
