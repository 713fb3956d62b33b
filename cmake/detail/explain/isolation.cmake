# The way out of an isolated build.
_opbuilder_include(base/json base/state base/text explain/installers probe/isolation)

# One of the lists in `outside` as a command. It is no CMake list, since a requirement may hold a
# ";".
function(_opbuilder_outside_words out name)
  _opbuilder_load_only(outside json)
  string(JSON array GET "${outside_json}" ${name})
  _opbuilder_json_indices(indices "${array}")
  set(text "")
  foreach(at IN LISTS indices)
    string(JSON word GET "${array}" ${at})
    _opbuilder_shell_join(word "${word}")
    string(APPEND text " ${word}")
  endforeach()
  string(STRIP "${text}" text)
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Installs the build's requirements in the user's environment, and repeats the user's command there.
function(_opbuilder_no_isolation_command out)
  _opbuilder_load(outside)
  _opbuilder_load_only(python executable installer)
  foreach(name IN ITEMS install requires command)
    _opbuilder_outside_words(${name} ${name})
  endforeach()
  if(NOT install STREQUAL "")
    # The user's own installer and options.
  elseif(outside_python STREQUAL python_executable)
    _opbuilder_pip(install install)
  elseif(python_installer STREQUAL "uv")
    set(install "uv pip install")
  elseif(outside_python STREQUAL "")
    set(install "pip install")
  else()
    _opbuilder_shell_join(install "${outside_python}" -m pip install)
  endif()
  if(command STREQUAL "")
    set(words --no-build-isolation)
    if(SKBUILD_STATE STREQUAL "editable")
      list(APPEND words -e)
    endif()
    _opbuilder_shell_join(words ${words} "${outside_source}")
    set(command "${install} ${words}")
  endif()
  if(NOT requires STREQUAL "")
    set(command "${install} ${requires} && ${command}")
  endif()
  if(NOT outside_folder STREQUAL "")
    _opbuilder_shell_join(move cd "${outside_folder}")
    set(command "${move} && ${command}")
  endif()
  set(${out} "${command}" PARENT_SCOPE)
endfunction()

# Marks the problem that is being explained as one that only the user's own packages can solve.
function(_opbuilder_needs_users_packages)
  set_property(GLOBAL PROPERTY _opbuilder_users_packages TRUE)
endfunction()

# Those never reach an isolated build, so there the caller's `fix` gives way to that command.
function(_opbuilder_mind_isolation)
  get_property(needed GLOBAL PROPERTY _opbuilder_users_packages)
  if(needed)
    _opbuilder_look_outside()
    _opbuilder_load_only(outside)
  endif()
  if(needed AND outside_known)
    _opbuilder_no_isolation_command(fix)
    string(
      APPEND hint
      "\nThis build is isolated, so it does not see the packages that you have installed."
    )
  endif()
  set_property(GLOBAL PROPERTY _opbuilder_users_packages FALSE)
  return(PROPAGATE hint fix)
endfunction()

function(_opbuilder_explain_isolated_torch)
  _opbuilder_load_only(outside python)
  set(
    text
    "build isolation brought ${it_building}, but ${outside_python} has ${it_installed}.
What is built for the first would not work with the second. Its author can take torch out of build-system.requires."
  )
  _opbuilder_needs_users_packages()
  return(PROPAGATE text)
endfunction()

function(_opbuilder_explain_isolated_editable)
  set(
    text
    "this editable install would rebuild on import, with a torch and tools that are about to be deleted."
  )
  _opbuilder_needs_users_packages()
  return(PROPAGATE text)
endfunction()
