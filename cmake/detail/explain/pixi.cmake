# Commands for an environment that pixi made. It undoes whatever its manifest does not ask for.
_opbuilder_include(base/files base/text explain/installers probe/conda)

# Sets the caller's pixi_manifest, pixi_environment, and pixi_feature: the options that keep a
# change from the workspace's other environments.
function(_opbuilder_pixi_workspace)
  _opbuilder_conda_prefix(prefix)
  file(READ "${prefix}/conda-meta/pixi" json)
  string(JSON pixi_manifest ERROR_VARIABLE unread GET "${json}" manifest_path)
  cmake_path(GET prefix FILENAME pixi_environment)
  if(NOT EXISTS "${pixi_manifest}")
    # The workspace has moved, or is mounted elsewhere.
    string(REGEX REPLACE "/\\.pixi/envs/[^/]*$" "" pixi_manifest "${prefix}")
    _opbuilder_glob(pixi_manifest "${pixi_manifest}" pixi.toml pyproject.toml)
    string(REGEX REPLACE ";.*" "" pixi_manifest "${pixi_manifest}")
  endif()
  set(pixi_feature "")
  if(EXISTS "${pixi_manifest}")
    file(READ "${pixi_manifest}" text)
    # As `gpu = ["cuda"]`, as `gpu = { features = ["cuda"] }`, or under `[environments.gpu]`.
    set(entry "[\n.] *\"?${pixi_environment}\"?(]| *=)[^[]*\\[[ \t\r\n]*[\"']([^\"']+)")
    if(text MATCHES "[[.]environments([].].*)$" AND CMAKE_MATCH_1 MATCHES "${entry}")
      set(pixi_feature --feature "${CMAKE_MATCH_2}")
    endif()
  endif()
  return(PROPAGATE pixi_manifest pixi_environment pixi_feature)
endfunction()

# <driver> is a CUDA version or "". The packages follow, after --pypi if they are PyPI's.
function(_opbuilder_pixi_add out driver)
  _opbuilder_pixi_workspace()
  # The workspace's other platforms may have no such package.
  _opbuilder_conda_platform(platform)
  set(
    options
    --manifest-path
    "${pixi_manifest}"
    ${pixi_feature}
    --platform
    ${platform}
  )
  _opbuilder_shell_join(${out} pixi add ${options} ${ARGN})
  _opbuilder_assume_driver(${out} "${driver}")
  if(ARGC GREATER 2 AND NOT pixi_environment STREQUAL "default")
    set(options --manifest-path "${pixi_manifest}" --environment "${pixi_environment}")
    _opbuilder_shell_join(install pixi install ${options})
    _opbuilder_assume_driver(install "${driver}")
    string(APPEND ${out} " && ${install}")
  endif()
  return(PROPAGATE ${out})
endfunction()

# Installs the packages that follow again, just as the lock file has them.
function(_opbuilder_pixi_reinstall out driver)
  _opbuilder_pixi_workspace()
  set(options --manifest-path "${pixi_manifest}" --environment "${pixi_environment}")
  _opbuilder_shell_join(${out} pixi reinstall ${options} ${ARGN})
  _opbuilder_assume_driver(${out} "${driver}")
  return(PROPAGATE ${out})
endfunction()

# Adds what follows to the workspace's <table>: channel or system-requirements.
function(_opbuilder_pixi_configure out table)
  _opbuilder_pixi_workspace()
  set(options --manifest-path "${pixi_manifest}" ${pixi_feature})
  _opbuilder_shell_join(${out} pixi workspace ${table} add ${options} ${ARGN})
  return(PROPAGATE ${out})
endfunction()
