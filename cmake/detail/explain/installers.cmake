# Install commands for the package manager that the environment was made with.
_opbuilder_include(base/files base/inputs base/state base/systems base/text explain/isolation
  explain/pixi probe/conda probe/provisioned
)

# What installs packages into the interpreter's environment: pixi, conda, uv, pip, or system where
# the distribution manages the interpreter.
function(_opbuilder_installer out)
  _opbuilder_load_only(python prefix installer)
  if(EXISTS "${python_prefix}/conda-meta/pixi")
    set(${out} pixi PARENT_SCOPE)
  elseif(IS_DIRECTORY "${python_prefix}/conda-meta")
    set(${out} conda PARENT_SCOPE)
  else()
    set(${out} "${python_installer}" PARENT_SCOPE)
  endif()
endfunction()

# conda, mamba or micromamba: the one that made the environment if it is at hand, else any that is.
function(_opbuilder_conda_tool out)
  _opbuilder_conda_prefix(prefix)
  set(names "")
  if(EXISTS "${prefix}/conda-meta/history")
    file(STRINGS "${prefix}/conda-meta/history" commands REGEX "^# cmd: " ENCODING UTF-8)
    if(commands MATCHES "^# cmd: (([^ ]*/)?(micromamba|mamba|conda)) ")
      set(names "${CMAKE_MATCH_3}" "${CMAKE_MATCH_1}")
    endif()
  endif()
  foreach(name IN LISTS names ITEMS conda mamba micromamba)
    _opbuilder_locate_program(path "${name}")
    if(NOT path STREQUAL "")
      set(${out} "${name}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(${out} conda PARENT_SCOPE)
endfunction()

# Makes the command in the variable <_command> see a driver for CUDA <_version>, if that is not "".
# On a node with no driver the solver would otherwise take only CPU builds of torch.
function(_opbuilder_assume_driver _command _version)
  if(NOT _version STREQUAL "")
    _opbuilder_target_system(_system)
    set(_override CONDA_OVERRIDE_CUDA=${_version})
    if(_system STREQUAL "windows")
      set(_override "set \"${_override}\" &&")
    endif()
    set(${_command} "${_override} ${${_command}}" PARENT_SCOPE)
  endif()
endfunction()

# The command that adds conda-forge packages to the interpreter's environment. DRIVER <version>
# names the CUDA that they are for, where that is not torch's. REINSTALL puts them back as they
# were.
function(_opbuilder_conda_install out)
  cmake_parse_arguments(PARSE_ARGV 1 arg REINSTALL DRIVER "")
  _opbuilder_load_only(torch cuda)
  if(NOT arg_DRIVER)
    set(arg_DRIVER "${torch_cuda}")
  endif()
  _opbuilder_conda_prefix(prefix)
  if(EXISTS "${prefix}/conda-meta/pixi" AND arg_REINSTALL)
    _opbuilder_pixi_reinstall(${out} "${arg_DRIVER}" ${arg_UNPARSED_ARGUMENTS})
  elseif(EXISTS "${prefix}/conda-meta/pixi")
    _opbuilder_pixi_add(${out} "${arg_DRIVER}" ${arg_UNPARSED_ARGUMENTS})
  else()
    _opbuilder_conda_tool(tool)
    set(words "${tool}" install -p "${prefix}")
    list(APPEND words -c conda-forge)
    if(arg_REINSTALL)
      list(APPEND words --force-reinstall)
    endif()
    _opbuilder_shell_join(${out} ${words} ${arg_UNPARSED_ARGUMENTS})
    _opbuilder_assume_driver(${out} "${arg_DRIVER}")
  endif()
  return(PROPAGATE ${out})
endfunction()

# The command that makes a new environment, which the next search finds through conda's list. After
# <name> come -c <channel> and the packages. Pixi has no such list, so there they join the
# workspace.
function(_opbuilder_conda_create out name)
  _opbuilder_conda_prefix(prefix)
  if(EXISTS "${prefix}/conda-meta/pixi")
    cmake_parse_arguments(PARSE_ARGV 2 arg "" -c "")
    _opbuilder_conda_install(${out} ${arg_UNPARSED_ARGUMENTS})
    if(NOT arg_-c STREQUAL "conda-forge")
      _opbuilder_pixi_configure(channel channel "${arg_-c}")
      string(PREPEND ${out} "${channel} && ")
    endif()
  else()
    _opbuilder_conda_tool(tool)
    _opbuilder_shell_join(${out} "${tool}" create -n "${name}" ${ARGN})
  endif()
  return(PROPAGATE ${out})
endfunction()

# The command for PyPI's packages, in pip's options. <verb> is install or uninstall.
function(_opbuilder_pip out verb)
  _opbuilder_needs_users_packages()
  _opbuilder_load_only(python executable)
  _opbuilder_installer(installer)
  if(installer STREQUAL "pixi" AND verb STREQUAL "install" AND NOT ";${ARGN}" MATCHES "^;$|;-")
    _opbuilder_load_only(torch cuda)
    _opbuilder_pixi_add(${out} "${torch_cuda}" --pypi ${ARGN})
    return(PROPAGATE ${out})
  elseif(installer MATCHES "^(uv|pixi)$")
    set(
      words
      uv
      pip
      ${verb}
      --python
      "${python_executable}"
    )
    if(installer STREQUAL "pixi")
      # Its environments have no pip, and its manifest cannot say what pip's options do.
      list(PREPEND words pixi exec)
    endif()
  else()
    set(words "${python_executable}" -m pip ${verb})
    if(verb STREQUAL "uninstall")
      list(APPEND words -y)
    endif()
    if(installer STREQUAL "system")
      # The torch that is there was put there in the same way.
      list(APPEND words --break-system-packages)
    endif()
  endif()
  _opbuilder_shell_join(${out} ${words} ${ARGN})
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_pip_install out)
  _opbuilder_pip(${out} install ${ARGN})
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_pip_install_from out index)
  if(index MATCHES "://")
    list(APPEND ARGN --index-url "${index}")
  endif()
  _opbuilder_pip_install(${out} ${ARGN})
  return(PROPAGATE ${out})
endfunction()

# The command that installs a package with these names on conda-forge, Debian and Red Hat.
function(_opbuilder_native_install out conda_name debian_name redhat_name)
  _opbuilder_load_only(python prefix)
  _opbuilder_target_system(system)
  if(IS_DIRECTORY "${python_prefix}/conda-meta")
    _opbuilder_conda_install(command "${conda_name}")
  elseif(system STREQUAL "windows")
    set(command "install ${conda_name} with its maker's installer, or use a conda environment")
  elseif(EXISTS "/etc/redhat-release")
    _opbuilder_as_root(command dnf install "${redhat_name}")
  else()
    _opbuilder_as_root(command apt-get install "${debian_name}")
    _opbuilder_glob(lists /var/lib/apt/lists "*_Packages*")
    if(lists STREQUAL "")
      # As in most container images.
      _opbuilder_as_root(update apt-get update)
      string(PREPEND command "${update} && ")
    endif()
  endif()
  set(${out} "${command}" PARENT_SCOPE)
endfunction()

# Where there is no sudo, as in a container, the user is root or has to ask root.
function(_opbuilder_as_root out)
  _opbuilder_locate_program(sudo sudo)
  if(NOT sudo STREQUAL "")
    list(PREPEND ARGN sudo)
  endif()
  _opbuilder_shell_join(${out} ${ARGN})
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_provision_command out)
  _opbuilder_load_only(python executable)
  _opbuilder_shell_join(${out} opbuilder provision --python "${python_executable}")
  return(PROPAGATE ${out})
endfunction()

# Adds to the caller's `hint` that `opbuilder provision` could get the <part>, toolkit or compiler.
function(_opbuilder_suggest_provision part)
  _opbuilder_can_provision(can ${part})
  if(can AND NOT _opbuilder_subcommand STREQUAL "provision")
    _opbuilder_provision_command(command)
    string(APPEND hint "\nTo download that into OpBuilder's cache instead: ${command}")
  endif()
  return(PROPAGATE hint)
endfunction()
