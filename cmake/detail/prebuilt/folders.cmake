# Where opbuilder_find_prebuilt() looks. These read its arg_* variables.
include_guard(GLOBAL)

function(_opbuilder_check_prebuilt_arguments caller target)
  _opbuilder_backend_names(sdks sdk)
  list(JOIN sdks ", " names)
  # A misspelt keyword lands among the values of the list before it.
  set(stray ${arg_PATTERNS} ${arg_PACKAGES})
  list(FILTER stray INCLUDE REGEX "^[A-Z_][A-Z_][A-Z_][A-Z_]+$")
  list(PREPEND stray ${arg_UNPARSED_ARGUMENTS})
  set(bad_packages ${arg_PACKAGES})
  list(FILTER bad_packages EXCLUDE REGEX "^[A-Za-z_][A-Za-z0-9_.]*$")
  if(NOT "${stray}" STREQUAL "")
    list(GET stray 0 word)
    set(
      text
      "unknown keyword or stray argument '${word}'.\nFix: use PATTERNS, PATHS, PACKAGES, SDK, OPTIONAL or QUIET"
    )
  elseif("${arg_PATTERNS}" STREQUAL "")
    set(text "no file is named.\nFix: give patterns such as PATTERNS libvendor*.so")
  elseif(NOT "${bad_packages}" STREQUAL "")
    set(
      text
      "'${bad_packages}' is no name that Python imports.\nFix: give that name in PACKAGES, or a folder in PATHS"
    )
  elseif(
    "SDK" IN_LIST arg_KEYWORDS_MISSING_VALUES
    OR (DEFINED arg_SDK AND NOT arg_SDK IN_LIST sdks)
  )
    set(
      text
      "'${arg_SDK}' is no SDK that OpBuilder knows.\nFix: use one of ${names}, or give its folders in PATHS"
    )
  elseif(TARGET "${target}")
    set(text "there is a target of that name already.\nFix: choose another name, or call this once")
  else()
    return()
  endif()
  _opbuilder_refuse("${caller}: ${text}")
endfunction()

# The folders of the interpreter's package <name>. It is not imported, which may need a GPU.
function(_opbuilder_python_package_folders out name)
  _opbuilder_load(python)
  set(${out} "" PARENT_SCOPE)
  if(python_executable STREQUAL "")
    return()
  endif()
  string(REGEX MATCH "^([^.]*)(.*)$" ignored "${name}")
  string(REPLACE . / rest "${CMAKE_MATCH_2}")
  set(
    code
    "import importlib.util, os, sys
spec = importlib.util.find_spec(sys.argv[1])
for folder in spec and (spec.submodule_search_locations or [os.path.dirname(spec.origin)]) or []:
    print('folder', folder.replace(os.sep, '/'))"
  )
  _opbuilder_ask(
    locate
    "${python_executable}"
    -B
    -X
    utf8
    -c
    "${code}"
    ${CMAKE_MATCH_1}
  )
  string(REGEX MATCHALL "folder [^\r\n]+" folders "${locate_output}")
  list(TRANSFORM folders REPLACE "^folder (.*)" "\\1${rest}")
  set(${out} "${folders}" PARENT_SCOPE)
endfunction()

# Sets <out_roots> to the roots of the SDK that was named or that torch is for, <out_libraries> and
# <out_packages> to the patterns of its folders, and <out_words> to where it is looked for.
function(_opbuilder_prebuilt_sdk out_roots out_libraries out_packages out_words)
  _opbuilder_load(backend toolkit)
  set(roots "")
  if(DEFINED arg_SDK AND NOT arg_SDK STREQUAL backend_name)
    _opbuilder_load_backend(${arg_SDK})
  elseif(toolkit_known AND "sdk" IN_LIST backend_ways)
    set(roots "${toolkit_root}")
  endif()
  if(roots STREQUAL "" AND "sdk" IN_LIST backend_ways)
    _opbuilder_sdk_candidates(candidates)
    while(NOT candidates STREQUAL "" AND roots STREQUAL "")
      list(POP_FRONT candidates origin root)
      # Two releases are never mixed.
      if(IS_DIRECTORY "${root}")
        set(roots "${root}")
      endif()
    endwhile()
  endif()
  set(words "")
  if(roots STREQUAL "" AND "sdk" IN_LIST backend_ways)
    list(GET backend_variables 0 variable)
    list(JOIN backend_roots ", " usual)
    set(words "the ${backend_label} SDK, which is not in ${variable} or in ${usual}")
  endif()
  set(${out_roots} "${roots}" PARENT_SCOPE)
  set(${out_libraries} "${backend_lib}" PARENT_SCOPE)
  set(${out_packages} "${backend_python}" PARENT_SCOPE)
  set(${out_words} "${words}" PARENT_SCOPE)
endfunction()

# Sets <out> to the folders in order, and <out_places> to lines that describe the search.
function(_opbuilder_prebuilt_folders out out_places)
  _opbuilder_find_torch_if_any(ignored)
  _opbuilder_load(python)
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
