# The build tree of an editable install that rebuilds on import.
#
# Each import runs `cmake --build` there. So the tools that configured it must stay, and another
# build of the project that is given the same build-dir, such as a wheel's, may only borrow it.
_opbuilder_include(base/files base/json base/state base/struct base/text explain/explain
  explain/installers explain/report probe/isolation probe/torch
)

# Holds what the install configured the tree with, and `owner.json`.
function(_opbuilder_editable_folder out)
  _opbuilder_work_dir(work)
  set(${out} "${work}/editable" PARENT_SCOPE)
endfunction()

# Whether an installer is running this build. It deletes this folder when it ends.
function(_opbuilder_is_installer_running out)
  set(${out} FALSE PARENT_SCOPE)
  if(SKBUILD AND IS_DIRECTORY "${SKBUILD_NULL_DIR}")
    set(${out} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Saves the struct `owner` if an install that rebuilds in this tree is still there.
function(_opbuilder_find_tree_owner)
  _opbuilder_editable_folder(folder)
  if(NOT EXISTS "${folder}/owner.json")
    return()
  endif()
  _opbuilder_read_json_file(owner "${folder}/owner.json")
  _opbuilder_unpack(owner "${owner}")
  file(REAL_PATH "${CMAKE_BINARY_DIR}" tree)
  foreach(site IN LISTS owner_sites)
    _opbuilder_glob(hooks "${site}" "_*editable*.py")
    foreach(hook IN LISTS hooks)
      # It ends with a call whose arguments include the tree, and whether to rebuild.
      file(READ "${hook}" text)
      string(REPLACE "\\\\" "/" text "${text}")
      string(REPLACE "\"" "'" text "${text}")
      string(FIND "${text}" "'${tree}', True," at)
      if(at GREATER_EQUAL 0)
        _opbuilder_store(owner "${owner}")
        return()
      endif()
    endforeach()
  endforeach()
endfunction()

# Lets the next import take the tree back, however this build ends: the build tool becomes a script
# that does so first. Call it before anything can stop the configure run.
function(_opbuilder_borrow_build_tree)
  _opbuilder_is_installer_running(running)
  if(NOT running OR NOT CMAKE_MAKE_PROGRAM)
    return()
  endif()
  _opbuilder_first_time(first "borrow the build tree")
  if(NOT first)
    return()
  endif()
  _opbuilder_stop_borrowing()
  _opbuilder_find_tree_owner()
  _opbuilder_load(owner)
  if(NOT owner_known OR CMAKE_HOST_WIN32)
    return()
  endif()

  _opbuilder_editable_folder(folder)
  _opbuilder_shell_join(tool "${CMAKE_MAKE_PROGRAM}")
  _opbuilder_shell_join(borrower "${SKBUILD_NULL_DIR}")
  _opbuilder_shell_join(tree "${CMAKE_BINARY_DIR}")
  _opbuilder_shell_join(saved "${folder}")
  _opbuilder_shell_join(cmake "${owner_cmake}")
  set(arguments "")
  if(owner_generator STREQUAL CMAKE_GENERATOR)
    set(arguments " -- \"$@\"")
  endif()
  _opbuilder_detail_file(template templates/return_tree.sh.in)
  configure_file("${template}" "${folder}/return_tree.sh" @ONLY)
  file(CHMOD "${folder}/return_tree.sh" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(_OPBUILDER_MAKE_PROGRAM "${CMAKE_MAKE_PROGRAM}" CACHE INTERNAL "")
  set_property(CACHE CMAKE_MAKE_PROGRAM PROPERTY VALUE "${folder}/return_tree.sh")
endfunction()

function(_opbuilder_stop_borrowing)
  if("$CACHE{CMAKE_MAKE_PROGRAM}" MATCHES "/return_tree\\.sh$")
    set_property(CACHE CMAKE_MAKE_PROGRAM PROPERTY VALUE "${_OPBUILDER_MAKE_PROGRAM}")
  endif()
endfunction()

# Refuses an isolated editable install that would rebuild, since its tools will be gone by then.
function(_opbuilder_check_isolated_editable)
  _opbuilder_load(outside)
  # Without a build-dir the tree is as temporary as these folders, and nothing rebuilds.
  cmake_path(SET temporary NORMALIZE "${SKBUILD_NULL_DIR}/../..")
  file(REAL_PATH "${temporary}" temporary)
  file(REAL_PATH "${CMAKE_BINARY_DIR}" tree)
  file(REAL_PATH "${SKBUILD_PLATLIB_DIR}" installed)
  cmake_path(IS_PREFIX temporary "${tree}" tree_goes)
  cmake_path(IS_PREFIX tree "${installed}" installs_into_tree)
  if(NOT tree_goes AND (outside_rebuilds OR installs_into_tree))
    _opbuilder_refuse_if("&code=isolated_editable")
  endif()
endfunction()

# At the end of the configure run, makes the tree an editable install's own.
function(_opbuilder_claim_build_tree)
  if(NOT SKBUILD_STATE STREQUAL "editable")
    return()
  endif()
  _opbuilder_look_outside()
  _opbuilder_load(python torch owner outside)
  if(outside_known)
    _opbuilder_check_isolated_editable()
    return()
  endif()

  _opbuilder_describe_torch(needs torch)
  if(owner_known AND NOT owner_prefix STREQUAL python_prefix AND NOT owner_torch STREQUAL needs)
    # Both would import one set of binaries.
    _opbuilder_short_hash(id "${python_prefix}")
    _opbuilder_pip_install(fix --no-build-isolation
      "--config-settings=build-dir=${CMAKE_BINARY_DIR}-${id}" -e "${CMAKE_SOURCE_DIR}"
    )
    _opbuilder_refuse(
      "${CMAKE_BINARY_DIR} serves an editable install in ${owner_prefix}, which has ${owner_torch}.
An install for ${needs} needs a build-dir of its own." FIX "${fix}"
    )
  endif()

  _opbuilder_stop_borrowing()
  _opbuilder_editable_folder(folder)
  list(FILTER python_depends INCLUDE REGEX "-packages$")
  _opbuilder_json_object(json "prefix=${python_prefix}" "sites:LIST=${python_depends}"
    "torch=${needs}" "cmake=${CMAKE_COMMAND}" "generator=${CMAKE_GENERATOR}"
  )
  file(WRITE "${folder}/claim.json" "${json}")
  # Only then is the cache on disk, and the install about to succeed.
  set(files "${CMAKE_BINARY_DIR}/CMakeCache.txt" "${CMAKE_BINARY_DIR}/.skbuild-info.json")
  set(names CMakeCache.txt .skbuild-info.json owner.json)
  list(APPEND files "${folder}/claim.json")
  foreach(file name IN ZIP_LISTS files names)
    _opbuilder_genex_literal(paths "[==[${file}]==] [==[${folder}/${name}]==]")
    install(CODE "file(COPY_FILE ${paths} RESULT ignored ONLY_IF_DIFFERENT)" ALL_COMPONENTS)
  endforeach()
endfunction()
