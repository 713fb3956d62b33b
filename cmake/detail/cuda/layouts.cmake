# Where things lie under a root, for each way of installing CUDA. A new layout is a new entry.
#
# In a pattern, <target> is the CPU's folder name under targets/, <machine> the CPU's name,
# and <name> the root's own last component.
include_guard(GLOBAL)

function(_opbuilder_layout name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "INCLUDE;LIB")
  set_property(GLOBAL PROPERTY _opbuilder_layout.${name}.include "${arg_INCLUDE}")
  set_property(GLOBAL PROPERTY _opbuilder_layout.${name}.lib "${arg_LIB}")
endfunction()

# NVIDIA's installers, conda, distributions, and the HPC SDK with its separate math libraries.
_opbuilder_layout(
  toolkit
  INCLUDE targets/<target>/include include ../../math_libs/<name>/include
  LIB targets/<target>/lib lib64 lib lib/<machine>-linux-gnu ../../math_libs/<name>/lib64
)
# The same in a cross build, where include and lib64 are the build machine's.
_opbuilder_layout(
  cross_toolkit
  INCLUDE targets/<target>/include
  LIB targets/<target>/lib
)
# site-packages/nvidia/cu13
_opbuilder_layout(
  merged_wheels
  INCLUDE include ../cudnn/include ../nccl/include
  LIB lib ../cudnn/lib ../nccl/lib
)
# site-packages/nvidia, up to CUDA 12. The patterns leave out cu13.
_opbuilder_layout(split_wheels INCLUDE *[a-z]/include LIB *[a-z]/lib cuda_nvcc/nvvm/lib64)
# Any other package in a conda environment or a venv.
_opbuilder_layout(environment INCLUDE include targets/<target>/include LIB lib targets/<target>/lib)

function(_opbuilder_system_toolkit_roots out)
  _opbuilder_system_glob(
    roots
    /usr/local/cuda
    /usr/local/cuda-*
    /opt/cuda
    /opt/cuda-*
    /opt/nvidia/hpc_sdk/Linux_*/*/cuda/[0-9]*
    /usr
  )
  set(${out} "${roots}" PARENT_SCOPE)
endfunction()

function(_opbuilder_layout_of out root)
  _opbuilder_foreign_machine(foreign)
  if(root MATCHES "-packages/nvidia$")
    set(${out} split_wheels PARENT_SCOPE)
  elseif(root MATCHES "/nvidia/cu[0-9]+$")
    set(${out} merged_wheels PARENT_SCOPE)
  elseif(foreign)
    set(${out} cross_toolkit PARENT_SCOPE)
  else()
    set(${out} toolkit PARENT_SCOPE)
  endif()
endfunction()

# The folders of <kind> "include" or "lib" that exist under <root>.
function(_opbuilder_layout_dirs out kind layout root)
  _opbuilder_target_machine(machine)
  _opbuilder_cuda_target(target "${root}")
  _opbuilder_get(patterns GLOBAL PROPERTY _opbuilder_layout.${layout}.${kind})
  cmake_path(GET root FILENAME name)

  set(dirs "")
  foreach(pattern IN LISTS patterns)
    string(REPLACE "<machine>" "${machine}" pattern "${pattern}")
    string(REPLACE "<name>" "${name}" pattern "${pattern}")
    string(REPLACE "<target>" "${target}" pattern "${pattern}")
    _opbuilder_glob(found "${root}" "${pattern}")
    foreach(dir IN LISTS found)
      cmake_path(NORMAL_PATH dir)
      list(APPEND dirs "${dir}")
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES dirs)
  set(${out} "${dirs}" PARENT_SCOPE)
endfunction()
