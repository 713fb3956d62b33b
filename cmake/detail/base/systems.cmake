# What files are called and where they lie, on each operating system. A new system is a new entry.
_opbuilder_include(base/files base/inputs base/tables)

# PROGRAM_SUFFIX  what ends a program's name
# INTERPRETERS    where Python lies under an environment's prefix
# NATIVE          the folder under a conda prefix that holds what is not Python
# WHEELS          NVIDIA's wheels under a prefix, for an interpreter that cannot be asked
# LINK            the files that link the shared library <name>
# STATIC          the file of the static library <name>
# DLL             the files that load, where they are not those that link
# TOOLKITS        where NVIDIA's installers and distributions put toolkits
# COMPILERS       the names of C++ compilers
# OPTIMISE        their flag for optimising
# LIMITED_SUFFIX  what ends the name of a module that uses Python's limited API
_opbuilder_table(system LISTS PROGRAM_SUFFIX INTERPRETERS NATIVE WHEELS LINK STATIC DLL TOOLKITS
  COMPILERS OPTIMISE LIMITED_SUFFIX
)

_opbuilder_entry(system posix
  INTERPRETERS bin/python3 bin/python
  LINK lib<name>.so lib<name>.dylib lib<name>.so.*
  STATIC lib<name>.a
  TOOLKITS /usr/local/cuda /usr/local/cuda-* /opt/cuda /opt/cuda-*
    /opt/nvidia/hpc_sdk/Linux_*/*/cuda/[0-9]* /usr
  COMPILERS *-conda-linux-gnu-c++ *-conda_cos[67]-linux-gnu-c++ c++ g++ g++-[0-9]*
    clang++ clang++-[0-9]*
  OPTIMISE -O3
  LIMITED_SUFFIX .abi3.so
)
_opbuilder_entry(system windows
  PROGRAM_SUFFIX .exe
  INTERPRETERS Scripts/python.exe python.exe
  NATIVE Library
  WHEELS Lib/site-packages/nvidia
  LINK <name>.lib
  STATIC <name>.lib
  DLL <name>64_*[0-9].dll <name>_[0-9]*[0-9].dll <name>.dll
  TOOLKITS "<programs>/NVIDIA GPU Computing Toolkit/CUDA/v*"
  COMPILERS cl.exe clang-cl.exe
  OPTIMISE /O2
  LIMITED_SUFFIX .pyd
)

# The system that the build is for. Steps that differ by more than data are functions named
# _opbuilder_<system>_<step>.
function(_opbuilder_target_system out)
  if(CMAKE_SYSTEM_NAME STREQUAL "Windows" OR WIN32 OR (CMAKE_HOST_WIN32 AND NOT CMAKE_SYSTEM_NAME))
    set(${out} windows PARENT_SCOPE)
  else()
    set(${out} posix PARENT_SCOPE)
  endif()
endfunction()

# Whether the build is for Windows and this is not, so that its programs may not run here.
function(_opbuilder_is_foreign_system out)
  _opbuilder_target_system(system)
  set(${out} FALSE PARENT_SCOPE)
  if(system STREQUAL "windows" AND NOT CMAKE_HOST_WIN32)
    set(${out} TRUE PARENT_SCOPE)
  endif()
endfunction()

# One field of that system's entry. An argument after <field> takes the place of <name>.
function(_opbuilder_system_fact out field)
  _opbuilder_target_system(system)
  get_property(value GLOBAL PROPERTY _opbuilder_system.${system}.${field})
  string(REPLACE "<name>" "${ARGN}" value "${value}")
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

# The first file in <dirs> that is the library <name> of the kind in <field>, or "".
function(_opbuilder_library_file out field name dirs)
  _opbuilder_system_fact(patterns ${field} "${name}")
  set(${out} "" PARENT_SCOPE)
  foreach(dir IN LISTS dirs)
    # One by one, since the first seldom needs the folder to be read.
    foreach(pattern IN LISTS patterns)
      _opbuilder_glob(found "${dir}" "${pattern}")
      if(NOT found STREQUAL "")
        list(GET found 0 found)
        set(${out} "${found}" PARENT_SCOPE)
        return()
      endif()
    endforeach()
  endforeach()
endfunction()

# The path that the program <name> would have in <folder>.
function(_opbuilder_program_in out folder name)
  _opbuilder_system_fact(suffix program_suffix)
  set(${out} "${folder}/${name}${suffix}" PARENT_SCOPE)
endfunction()

# The folder that holds bin, include and lib in each of the prefixes that follow.
function(_opbuilder_native_prefixes out)
  _opbuilder_system_fact(native native)
  set(folders "")
  foreach(prefix IN LISTS ARGN)
    if(native AND IS_DIRECTORY "${prefix}/${native}")
      string(REGEX REPLACE "/$" "" prefix "${prefix}")
      string(APPEND prefix "/${native}")
    endif()
    list(APPEND folders "${prefix}")
  endforeach()
  set(${out} "${folders}" PARENT_SCOPE)
endfunction()

# <path>, which the user or another program wrote, as CMake spells it.
function(_opbuilder_forward_slashes out path)
  _opbuilder_target_system(system)
  if(system STREQUAL "windows")
    string(REPLACE "\\" "/" path "${path}")
  endif()
  set(${out} "${path}" PARENT_SCOPE)
endfunction()

# Matches patterns under both Program Files, unless the project has switched system paths off.
function(_opbuilder_program_files_glob out)
  set(matches "")
  if(NOT DEFINED CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OR CMAKE_FIND_USE_CMAKE_SYSTEM_PATH)
    _opbuilder_env(programs ProgramFiles)
    if(programs STREQUAL "")
      set(programs "C:/Program Files")
    endif()
    _opbuilder_forward_slashes(programs "${programs}")
    _opbuilder_glob(matches "${programs}" ${ARGN})
    _opbuilder_glob(more "${programs} (x86)" ${ARGN})
    list(APPEND matches ${more})
  endif()
  set(${out} "${matches}" PARENT_SCOPE)
endfunction()
