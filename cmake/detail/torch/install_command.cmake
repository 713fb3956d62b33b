# Commands that install torch: the same build again, or another where this one cannot serve.
include_guard(GLOBAL)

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

# AMD's index for its wheels of ROCm <version>, or "" if none of them is installed.
function(_opbuilder_amd_index out version)
  _opbuilder_load_only(python site_packages)
  _opbuilder_glob(libraries "${python_site_packages}" "rocm_sdk_libraries*.dist-info")
  set(server https://repo.amd.com/rocm)
  set(families whl)
  if(version MATCHES "(a|rc)20[0-9]+$")
    set(server https://rocm.nightlies.amd.com)
    set(families v2)
  endif()
  set(${out} "" PARENT_SCOPE)
  if(libraries MATCHES "/rocm_sdk_libraries_(gfx[^/-]*)-[^/]*$")
    # The folder is gfx94X-dcgpu where the package is gfx94x_dcgpu.
    string(REPLACE "_" "-" family "${CMAKE_MATCH_1}")
    string(REGEX REPLACE "([0-9])x" "\\1X" family "${family}")
    set(${out} ${server}/${families}/${family} PARENT_SCOPE)
  elseif(NOT libraries STREQUAL "")
    set(${out} ${server}/whl-multi-arch PARENT_SCOPE)
  endif()
endfunction()

# Sets <out> to the index that has the torch <version>: an address, PyPI, or "" if none is known to.
function(_opbuilder_index_of_torch out version)
  set(release "[0-9]+\\.[0-9]+\\.[0-9]+")
  # AMD numbers its own builds in three parts, as PyTorch did before ROCm 7.
  set(tag "cu[0-9]+|rocm[0-9]+\\.[0-9]+|rocm[1-6]\\.[0-9]+\\.[0-9]+|cpu|xpu")
  set(index "")
  if(version MATCHES "^${release}$")
    set(index PyPI)
  elseif(version MATCHES "^${release}\\+(${tag})$")
    set(index https://download.pytorch.org/whl/${CMAKE_MATCH_1})
  elseif(version MATCHES "^${release}\\.dev[0-9]+\\+(${tag})$")
    set(index https://download.pytorch.org/whl/nightly/${CMAKE_MATCH_1})
  elseif(version MATCHES "\\+rocm(${release}((a|rc)20[0-9]+)?)$")
    _opbuilder_amd_index(index "${CMAKE_MATCH_1}")
  endif()
  set(${out} "${index}" PARENT_SCOPE)
endfunction()

function(_opbuilder_pip_install_from out index)
  if(index MATCHES "://")
    list(APPEND ARGN --index-url "${index}")
  endif()
  _opbuilder_pip_install(${out} ${ARGN})
  return(PROPAGATE ${out})
endfunction()

# The command that has conda put back the builds that are there, from the channel that they came from.
function(_opbuilder_reinstall_conda_torch out records)
  set(specs "")
  foreach(record IN LISTS records)
    string(REGEX MATCH "/([a-z]+)-[^/]*$" ignored "${record}")
    set(spec ${CMAKE_MATCH_1})
    file(READ "${record}" json)
    string(JSON version ERROR_VARIABLE unread GET "${json}" version)
    string(JSON build ERROR_VARIABLE unread GET "${json}" build)
    string(JSON channel ERROR_VARIABLE unread GET "${json}" channel)
    if(NOT version MATCHES "NOTFOUND$" AND NOT build MATCHES "NOTFOUND$")
      string(APPEND spec "=${version}=${build}")
    endif()
    list(APPEND specs "${spec}")
  endforeach()
  # Its name alone, since its address may hold a token.
  string(REGEX REPLACE "/((linux|win|osx)-[^/]*|noarch)?/?$" "" channel "${channel}")
  string(REGEX REPLACE "(.*/)?pkgs/main$" defaults channel "${channel}")
  string(REGEX REPLACE ".*/" "" channel "${channel}")
  if(NOT channel MATCHES "^conda-forge$|NOTFOUND$|[@:]|^$")
    list(PREPEND specs -c "${channel}")
  endif()
  _opbuilder_conda_install(${out} REINSTALL ${specs})
  return(PROPAGATE ${out})
endfunction()

# The fix that installs this very torch again. If a module's name follows, only that is missing.
function(_opbuilder_reinstall_torch out)
  _opbuilder_load(python)
  _opbuilder_installer(installer)
  _opbuilder_conda_prefix(prefix)
  _opbuilder_torch_distribution(version metadata)
  _opbuilder_index_of_torch(index "${version}")
  # conda-forge has the headers and most libraries in libtorch.
  _opbuilder_glob(records "${prefix}/conda-meta" "libtorch-[0-9]*.json" "pytorch-[0-9]*.json")
  cmake_path(IS_PREFIX prefix "${metadata}" in_conda)
  if(NOT records MATCHES "/pytorch-[^/]*$" OR (metadata AND NOT in_conda))
    set(records "")
  endif()
  set(url "")
  if(metadata AND EXISTS "${metadata}/direct_url.json")
    file(READ "${metadata}/direct_url.json" json)
    string(JSON url ERROR_VARIABLE unread GET "${json}" url)
    set(index "")
  endif()

  if(installer STREQUAL "pixi")
    list(TRANSFORM records REPLACE ".*/([a-z]+)-[^/]*$" "\\1")
    if(records STREQUAL "")
      set(records torch)
    endif()
    if(ARGC GREATER 1)
      set(records "")
    endif()
    _opbuilder_conda_install(${out} REINSTALL ${records})
  elseif(records AND ARGC GREATER 1)
    _opbuilder_conda_install(${out} ${ARGN})
  elseif(records)
    _opbuilder_reinstall_conda_torch(${out} "${records}")
  elseif(metadata AND ARGC GREATER 1)
    # The torch that is there satisfies this, so only what it requires is added.
    _opbuilder_pip_install_from(${out} "${index}" "torch==${version}")
  elseif(index)
    _opbuilder_pip_install_from(${out} "${index}" --force-reinstall "torch==${version}")
  elseif(url MATCHES "^https?://[^@?]*\\.whl$" AND NOT url MATCHES "/t/")
    _opbuilder_pip_install(${out} --force-reinstall --no-deps "${url}")
  else()
    string(STRIP "torch ${version}" torch)
    set(
      ${out}
      "install ${torch} again from where it came: its maker's wheel, its container image, or its sources. An index would give another build"
    )
  endif()
  return(PROPAGATE ${out})
endfunction()

# The fix for the torch in the caller's torch_* variables, which is too old.
function(_opbuilder_newer_torch_command out)
  _opbuilder_torch_distribution(version metadata)
  _opbuilder_index_of_torch(index "${version}")
  if(torch_installer STREQUAL "conda")
    _opbuilder_conda_install(${out} "pytorch>=2.1")
  elseif(index STREQUAL "" OR torch_hip)
    set(${out} "install a torch 2.1 or later from the maker of this one")
  else()
    # The indexes before that one end with torch 2.0.
    string(REGEX REPLACE "/cu1[01][0-9]$" /cu118 index "${index}")
    _opbuilder_pip_install_from(${out} "${index}" "torch>=2.1")
  endif()
  return(PROPAGATE ${out})
endfunction()

# The command that replaces a CPU torch with one for CUDA.
function(_opbuilder_cuda_torch_command out)
  _opbuilder_load(torch)
  _opbuilder_installer(installer)
  _opbuilder_target_system(system)
  _opbuilder_target_machine(machine)
  if(torch_installer STREQUAL "libtorch")
    set(${out} "configure with -DTorch_DIR=<a libtorch with CUDA>/share/cmake/Torch" PARENT_SCOPE)
    return()
  elseif(torch_installer STREQUAL "conda")
    _opbuilder_driver_version(driver)
    if(driver STREQUAL "")
      # Builds for CUDA 12 run on the most drivers.
      set(driver 12.9)
    endif()
    _opbuilder_conda_install(${out} DRIVER ${driver} "pytorch=*=cuda*")
    if(installer STREQUAL "pixi")
      # Pixi solves for the machine that its manifest describes.
      _opbuilder_pixi_configure(first system-requirements cuda ${driver})
      string(PREPEND ${out} "${first} && ")
    endif()
    return(PROPAGATE ${out})
  endif()

  # No index has a nightly's version for long, and none that of a build from source.
  set(release 99)
  set(wanted torch)
  if(torch_version MATCHES "^([0-9]+\\.[0-9]+\\.[0-9]+)(\\+|$)")
    set(release ${CMAKE_MATCH_1})
    set(wanted "torch==${release}")
  endif()
  set(index PyPI)
  if(system STREQUAL "windows")
    # PyPI has only CPU builds for Windows. These are the releases of its builds for Linux.
    set(
      firsts
      2.1
      2.5
      2.7
      2.8
      2.11
      2.15
    )
    set(
      tags
      cu121
      cu124
      cu126
      cu128
      cu130
      cu132
    )
    foreach(first tag IN ZIP_LISTS firsts tags)
      if(release VERSION_GREATER_EQUAL first)
        set(index https://download.pytorch.org/whl/${tag})
      endif()
    endforeach()
  elseif(machine STREQUAL "aarch64" AND release VERSION_LESS 2.11)
    # PyPI's earlier builds for that machine have no CUDA.
    set(wanted "torch>=2.11")
  endif()
  if(NOT installer STREQUAL "pixi")
    # The CPU build would satisfy that.
    list(PREPEND wanted --force-reinstall)
  endif()
  _opbuilder_pip_install_from(${out} "${index}" ${wanted})
  return(PROPAGATE ${out})
endfunction()
