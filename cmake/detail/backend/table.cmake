# A back end is a way to compile .cu files. Each is one file in vendors/, which calls this.
include_guard(GLOBAL)

# LABEL        its name in messages
# TORCH        a pattern for one of the marks by which the probe tells torch builds apart
# WAYS         which versions of the steps in steps.cmake it takes, the first that exists.
#              With none, device code is refused by name.
#
# For the way "sdk". Paths are patterns under the SDK's root:
# RUNTIME      cuda or hip: its API, and the field of torch.version that its version must match
# RELEASE      a pattern whose group is the SDK's own major release, in torch's marks and in its path
# VARIABLES    the variables that name its root
# PACKAGES     the Python packages that are a root
# UNPACK       a package that is not yet one, the requirement that brings it, and the command that
#              makes it so
# PROGRAM      a program on PATH that gives a root away
# ROOTS        its usual places
# INSTALL      how to get it, with <version> for torch's
# INCLUDE, LIB, PYTHON   the folders of its headers, libraries and Python packages
# COMPONENTS   <component>=<library>[=<header>], where they are not named as NVIDIA's are
# COMPILERS    its Clang, and NAMED_IN the scripts that name it
# BITCODE      the folders that may hold its device libraries
# DEFINITIONS  for all code, and DEVICE_DEFINITIONS for .cu files
# BF16         a header that shows that every architecture has bfloat16
#
# For the way "clang":
# LANGUAGES    what to try after -x, each with =<architecture> if there is a default for it
# FLAGS        with <root>, <version>, <bitcode> and <tools>, the compiler's real folder
# DEVICE_LINK  the flags that link separately compiled device code, if it can be
#
# For the way "named":
# ARCHITECTURE        a pattern for an architecture's name, and the flag that takes it
# ARCHITECTURE_VARIABLES   the variables that list them
# QUERY, GPUS  a command that lists the GPUs, and <pattern>=<architecture> for what it prints
# WARP_SIZES   <pattern of an architecture>=<threads>
function(_opbuilder_backend name)
  _opbuilder_backend_keys(keys)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "${keys}")
  foreach(key IN LISTS keys)
    string(TOLOWER ${key} field)
    set_property(GLOBAL PROPERTY _opbuilder_backend.${name}.${field} "${arg_${key}}")
  endforeach()
  set_property(GLOBAL APPEND PROPERTY _opbuilder_backends ${name})
endfunction()

function(_opbuilder_backend_keys out)
  string(
    REGEX MATCHALL "[A-Z_0-9]+"
    keys
    "LABEL TORCH WAYS RUNTIME RELEASE VARIABLES PACKAGES UNPACK PROGRAM ROOTS INSTALL INCLUDE LIB
    PYTHON COMPONENTS COMPILERS NAMED_IN BITCODE DEFINITIONS DEVICE_DEFINITIONS BF16 LANGUAGES FLAGS
    DEVICE_LINK ARCHITECTURE ARCHITECTURE_VARIABLES QUERY GPUS WARP_SIZES"
  )
  set(${out} "${keys}" PARENT_SCOPE)
endfunction()

# Defines backend_name, backend_label and so on in the calling function, and backend_fields.
function(_opbuilder_load_backend name)
  _opbuilder_backend_keys(fields)
  string(TOLOWER "${fields}" fields)
  foreach(field IN LISTS fields)
    get_property(value GLOBAL PROPERTY _opbuilder_backend.${name}.${field})
    set(backend_${field} "${value}" PARENT_SCOPE)
  endforeach()
  set(backend_name ${name} PARENT_SCOPE)
  set(backend_fields name ${fields} PARENT_SCOPE)
endfunction()

# The back ends that take the way that follows, or with none given, all.
function(_opbuilder_backend_names out)
  get_property(all GLOBAL PROPERTY _opbuilder_backends)
  set(names "")
  foreach(name IN LISTS all)
    get_property(ways GLOBAL PROPERTY _opbuilder_backend.${name}.ways)
    if(ARGC EQUAL 1 OR "${ARGV1}" IN_LIST ways)
      list(APPEND names ${name})
    endif()
  endforeach()
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

# The value of the first <pattern>=<value> in <table> that matches <text>, or "". \1 is its group.
function(_opbuilder_look_up out text table)
  set(${out} "" PARENT_SCOPE)
  foreach(entry IN LISTS table)
    string(REGEX MATCH "^(.*)=([^=]*)$" ignored "${entry}")
    set(value "${CMAKE_MATCH_2}")
    if(text MATCHES "${CMAKE_MATCH_1}")
      string(REPLACE "\\1" "${CMAKE_MATCH_1}" value "${value}")
      set(${out} "${value}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()
