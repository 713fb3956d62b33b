# Install commands for the package manager that the environment was made with.
include_guard(GLOBAL)

# The interpreter's conda environment, which for a venv is the one that it was made from.
function(_opbuilder_conda_prefix out)
  _opbuilder_load_only(python prefix prefixes)
  set(${out} "${python_prefix}" PARENT_SCOPE)
  foreach(prefix IN LISTS python_prefixes)
    if(IS_DIRECTORY "${prefix}/conda-meta")
      set(${out} "${prefix}" PARENT_SCOPE)
      break()
    endif()
  endforeach()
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

# Conda's name for the machine that the build is for.
function(_opbuilder_conda_platform out)
  _opbuilder_target_machine(machine)
  set(${out} linux-64 PARENT_SCOPE)
  if(machine MATCHES "aarch64|ppc64le")
    set(${out} linux-${machine} PARENT_SCOPE)
  endif()
endfunction()

# The command that adds conda-forge packages to the interpreter's environment.
function(_opbuilder_conda_install out)
  _opbuilder_load(torch)
  _opbuilder_conda_prefix(prefix)
  _opbuilder_conda_tool(tool)
  _opbuilder_shell_join(
    command
    "${tool}"
    install
    -p
    "${prefix}"
    -c
    conda-forge
    ${ARGN}
  )
  if(torch_known AND NOT torch_cuda STREQUAL "")
    # On a node with no driver the solver would otherwise replace torch with a CPU build.
    _opbuilder_export_command(override CONDA_OVERRIDE_CUDA ${torch_cuda})
    string(REGEX REPLACE "^set .*" "\\0 &&" override "${override}")
    string(REGEX REPLACE "^export " "" override "${override}")
    set(command "${override} ${command}")
  endif()
  set(${out} "${command}" PARENT_SCOPE)
endfunction()

# The command that makes a new environment, which the next search finds through conda's list.
function(_opbuilder_conda_create out name)
  _opbuilder_conda_tool(tool)
  _opbuilder_shell_join(
    command
    "${tool}"
    create
    -n
    "${name}"
    ${ARGN}
  )
  set(${out} "${command}" PARENT_SCOPE)
endfunction()

# <verb> is install or uninstall.
function(_opbuilder_pip out verb)
  _opbuilder_load(python)
  if(python_installer STREQUAL "uv")
    set(
      words
      uv
      pip
      ${verb}
      --python
      "${python_executable}"
    )
  elseif(verb STREQUAL "uninstall")
    set(
      words
      "${python_executable}"
      -m
      pip
      uninstall
      -y
    )
  else()
    set(words "${python_executable}" -m pip install)
  endif()
  _opbuilder_shell_join(${out} ${words} ${ARGN})
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_pip_install out)
  _opbuilder_pip(${out} install ${ARGN})
  return(PROPAGATE ${out})
endfunction()

# The command that installs a package with these names on conda-forge, Debian and Red Hat.
function(_opbuilder_native_install out conda_name debian_name redhat_name)
  _opbuilder_load(python)
  _opbuilder_target_system(system)
  if(IS_DIRECTORY "${python_prefix}/conda-meta")
    _opbuilder_conda_install(command "${conda_name}")
  elseif(system STREQUAL "windows")
    set(command "install ${conda_name} with its maker's installer, or use a conda environment")
  elseif(EXISTS "/etc/redhat-release")
    _opbuilder_shell_join(command sudo dnf install "${redhat_name}")
  else()
    _opbuilder_shell_join(command sudo apt-get install "${debian_name}")
  endif()
  set(${out} "${command}" PARENT_SCOPE)
endfunction()
