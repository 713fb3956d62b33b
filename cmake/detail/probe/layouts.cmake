# Where things lie under a root, for each way of installing CUDA. A new layout is a new entry.
#
# In a pattern, <target> is the CPU's folder name under targets/, <machine> the CPU's name,
# and <name> the root's own last component. A layout whose name starts with a system's, as
# windows_toolkit does, takes the place of the plain one there.
_opbuilder_include(base/files base/machine base/state base/systems base/tables probe/cpu_folder)

_opbuilder_table(layout LISTS INCLUDE LIB DLL)

# NVIDIA's installers, conda, distributions, and the HPC SDK with its separate math libraries.
_opbuilder_entry(layout toolkit
  INCLUDE targets/<target>/include include ../../math_libs/<name>/include nvvm/include
  LIB targets/<target>/lib lib64 lib lib/<machine>-linux-gnu ../../math_libs/<name>/lib64 nvvm/lib64
)
# The same in a cross build, where include and lib64 are the build machine's.
_opbuilder_entry(layout cross_toolkit INCLUDE targets/<target>/include LIB targets/<target>/lib)
# site-packages/nvidia/cu13
_opbuilder_entry(layout merged_wheels
  INCLUDE include ../cudnn/include ../nccl/include
  LIB lib ../cudnn/lib ../nccl/lib
)
# site-packages/nvidia, up to CUDA 12. The patterns leave out cu13.
_opbuilder_entry(layout split_wheels
  INCLUDE *[a-z]/include cuda_nvcc/nvvm/include
  LIB *[a-z]/lib cuda_nvcc/nvvm/lib64
)
# Any other package in a conda environment or a venv.
_opbuilder_entry(layout environment
  INCLUDE include targets/<target>/include
  LIB lib targets/<target>/lib
)

# NVIDIA's installer, and conda's Library. From CUDA 13 on, conda's import libraries are in lib/x64
# as the installer's always were, and most DLLs in a folder x64.
_opbuilder_entry(layout windows_toolkit
  INCLUDE include include/targets/x64 nvvm/include
  LIB lib/x64 lib nvvm/lib/x64 nvvm/lib
  DLL bin/x64 bin nvvm/bin/x64 nvvm/bin
)
_opbuilder_entry(layout windows_merged_wheels
  INCLUDE include ../cudnn/include
  LIB lib/x64 ../cudnn/lib/x64
  DLL bin/x86_64 bin ../cudnn/bin
)
_opbuilder_entry(layout windows_split_wheels
  INCLUDE *[a-z]/include cuda_nvcc/nvvm/include
  LIB *[a-z]/lib/x64
  DLL *[a-z]/bin cuda_nvcc/nvvm/bin
)
_opbuilder_entry(layout windows_environment
  INCLUDE Library/include
  LIB Library/lib Library/lib/x64
  DLL Library/bin
)

function(_opbuilder_system_toolkit_roots out)
  _opbuilder_system_fact(patterns toolkits)
  if(patterns MATCHES "^<programs>/")
    list(TRANSFORM patterns REPLACE "^<programs>/" "")
    _opbuilder_program_files_glob(${out} ${patterns})
  else()
    _opbuilder_system_glob(${out} ${patterns})
  endif()
  return(PROPAGATE ${out})
endfunction()

# The roots inside the interpreter's environment, the one that torch came with first.
function(_opbuilder_own_toolkit_roots out)
  _opbuilder_load_only(python prefixes wheel_roots)
  _opbuilder_load_only(torch installer)
  _opbuilder_system_fact(wheels wheels)
  foreach(prefix IN LISTS python_prefixes)
    _opbuilder_glob(unasked "${prefix}" ${wheels})
    list(APPEND python_wheel_roots ${unasked})
  endforeach()
  list(REMOVE_DUPLICATES python_wheel_roots)
  set(roots "")
  foreach(folder IN LISTS python_wheel_roots)
    _opbuilder_glob(merged "${folder}" "cu[0-9][0-9]")
    list(APPEND roots ${merged} "${folder}")
  endforeach()
  _opbuilder_native_prefixes(prefixes ${python_prefixes})
  list(FILTER prefixes EXCLUDE REGEX "^/usr(/local)?$")
  if(torch_known AND torch_installer STREQUAL "pip")
    list(APPEND roots ${prefixes})
  else()
    list(PREPEND roots ${prefixes})
  endif()
  set(${out} "${roots}" PARENT_SCOPE)
endfunction()

function(_opbuilder_layout_of out root)
  _opbuilder_foreign_machine(foreign)
  _opbuilder_target_system(system)
  if(root MATCHES "-packages/nvidia$")
    set(${out} split_wheels PARENT_SCOPE)
  elseif(root MATCHES "/nvidia/cu[0-9]+$")
    set(${out} merged_wheels PARENT_SCOPE)
  elseif(foreign AND system STREQUAL "posix")
    set(${out} cross_toolkit PARENT_SCOPE)
  else()
    set(${out} toolkit PARENT_SCOPE)
  endif()
endfunction()

# The folders of <kind> "include", "lib" or "dll" that exist under <root>.
function(_opbuilder_layout_dirs out kind layout root)
  _opbuilder_target_system(system)
  _opbuilder_entry_names(layouts layout)
  if(${system}_${layout} IN_LIST layouts)
    string(PREPEND layout ${system}_)
  endif()
  _opbuilder_load_entry(its layout ${layout} ${kind})
  set(patterns "${its_${kind}}")
  if(patterns STREQUAL "")
    set(${out} "" PARENT_SCOPE)
    return()
  elseif(patterns MATCHES "<machine>")
    _opbuilder_target_machine(machine)
  endif()
  if(patterns MATCHES "<target>")
    _opbuilder_cuda_target(target "${root}")
  endif()
  cmake_path(GET root FILENAME name)

  string(REPLACE "<machine>" "${machine}" patterns "${patterns}")
  string(REPLACE "<name>" "${name}" patterns "${patterns}")
  string(REPLACE "<target>" "${target}" patterns "${patterns}")
  _opbuilder_glob(found "${root}" ${patterns})
  set(dirs "")
  foreach(dir IN LISTS found)
    cmake_path(NORMAL_PATH dir)
    list(APPEND dirs "${dir}")
  endforeach()
  list(REMOVE_DUPLICATES dirs)
  set(${out} "${dirs}" PARENT_SCOPE)
endfunction()
