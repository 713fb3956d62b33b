# A back end is a way to compile device code. Each folder in backends/ registers the steps in which
# it differs from the others, and the lower layers reach it only through these.
_opbuilder_include(base/state base/struct base/tables)

# What a folder's steps work with. It is apart from them, so that a build with no device code need
# not read them.
# TOOLKIT    cuda, oneapi, or sdk for another maker's
# COMPILER   nvcc, clang or icpx
# LANGUAGE   the component of the package that it serves: CUDA, which is the default, or SYCL
_opbuilder_table(tools LISTS TOOLKIT COMPILER LANGUAGE)

# The steps that a back end of each language must have. Each keyword names a function:
# FIND_RUNTIME <out>                  the choice of a toolkit for host code, or "" if one is known
# CHOOSE_COMPILER <out>               the choices that compiling device code takes
# DEFAULT_ARCHITECTURES <out>         a struct of `pairs`, `origin`, `notes` and `problem`
# FALLBACK_ARCHITECTURES <out>        those to go on with when the default is unusable
# DEFINE_RUNTIME                      gives OpBuilder::Torch<language> its libraries and flags
#
# For CUDA:
# FIND_GPUS <out>                     the visible GPUs
# PARSE_ARCHITECTURES <out> <text> <origin>            as the default, for what the user wrote
# ARCHITECTURE_FLAGS <out> <architecture>...
# ARCHITECTURES_IN_FLAGS <out_given> <out> <flags>     those that flags ask for, if they name any
# HAVE_BF16 <out> <architecture>...
# CHECK_GPU_FIT <architecture>...     warns if a visible GPU cannot run them
# INSTALL_COMMAND <out> <component>...                 the fix that adds these to the toolkit
# SET_COMPILER, BEFORE_ENABLING, AFTER_ENABLING, ADJUST_LANGUAGE    hand the compiler to CMake
# LAUNCHER <out> <launcher>           puts its own launcher in front
# DEFINE_COMPILER                     gives OpBuilder::TorchCUDA the compiler's flags
# LINK_DEVICE_CODE <target> <architecture>...
#
# For SYCL, which is no language to CMake:
# COMPILE_SOURCES <target> <source>...                 gives these sources their flags
# ADD_LAUNCHERS                       has every target compile and link such sources
# DOWNLOAD <out_name> <out_packages>  the compiler that `provision` is to fetch
function(_opbuilder_required_steps out)
  set(of_CUDA "FIND_GPUS;PARSE_ARCHITECTURES;ARCHITECTURE_FLAGS;ARCHITECTURES_IN_FLAGS;HAVE_BF16")
  list(APPEND of_CUDA "CHECK_GPU_FIT;INSTALL_COMMAND;SET_COMPILER;BEFORE_ENABLING;AFTER_ENABLING")
  list(APPEND of_CUDA "ADJUST_LANGUAGE;LAUNCHER;DEFINE_COMPILER;LINK_DEVICE_CODE")
  set(of_SYCL COMPILE_SOURCES ADD_LAUNCHERS DOWNLOAD)
  set(steps "FIND_RUNTIME;CHOOSE_COMPILER;DEFAULT_ARCHITECTURES;FALLBACK_ARCHITECTURES")
  foreach(language IN LISTS ARGN)
    list(APPEND steps ${of_${language}})
  endforeach()
  set(${out} ${steps} DEFINE_RUNTIME PARENT_SCOPE)
endfunction()

block()
  _opbuilder_required_steps(steps CUDA SYCL)
  _opbuilder_table(steps LISTS ${steps})
endblock()

# An entry here is a value of OPBUILDER_BACKEND.
# LABEL        its name in messages
# TORCH        a pattern for one of the marks by which the probe tells torch builds apart
# STEPS        the folder whose steps it takes. With none, device code is refused by name.
# RUNTIME      cuda, hip or xpu: its API, and the field of torch.version that its version must match
# WARP_SIZES   <pattern of an architecture>=<threads>
#
# For Clang:
# LANGUAGES    what to try after -x, each with =<architecture> if there is a default for it
# FLAGS        with <root>, <version>, <bitcode> and <tools>, the compiler's real folder
# DEVICE_LINK  the flags that link separately compiled device code, if it can be
#
# For another maker's SDK. Paths are patterns under its root:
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
# ARCHITECTURE             a pattern for an architecture's name, and the flag that takes it
# ARCHITECTURE_VARIABLES   the variables that list them
# QUERY, GPUS  a command that lists the GPUs, and <pattern>=<architecture> for what it prints
_opbuilder_table(backend LISTS LABEL TORCH STEPS RUNTIME WARP_SIZES LANGUAGES FLAGS DEVICE_LINK
  RELEASE VARIABLES PACKAGES UNPACK PROGRAM ROOTS INSTALL INCLUDE LIB PYTHON COMPONENTS COMPILERS
  NAMED_IN BITCODE DEFINITIONS DEVICE_DEFINITIONS BF16 ARCHITECTURE ARCHITECTURE_VARIABLES QUERY GPUS
)

# The language of the steps in <folder>, or "" for a back end that has none.
function(_opbuilder_language_of_steps out folder)
  _opbuilder_load_entry(tool tools "${folder}" language)
  if(folder AND tool_language STREQUAL "")
    set(tool_language CUDA)
  endif()
  set(${out} "${tool_language}" PARENT_SCOPE)
endfunction()

function(_opbuilder_register_steps name)
  _opbuilder_entry(steps ${name} ${ARGN})
  _opbuilder_load_entry(step steps ${name})
  _opbuilder_include(backends/${name}/backend)
  _opbuilder_language_of_steps(language ${name})
  _opbuilder_required_steps(required ${language})
  string(TOLOWER "${required}" required)
  foreach(key IN LISTS required)
    if(NOT COMMAND "${step_${key}}")
      message(FATAL_ERROR "OpBuilder: the back end ${name} has no function for its step ${key}.")
    endif()
  endforeach()
endfunction()

# Defines step_<key> for the keys that follow. A folder is read only once its steps are needed.
function(_opbuilder_load_steps folder)
  _opbuilder_entry_names(loaded steps)
  if(folder AND NOT folder IN_LIST loaded)
    _opbuilder_include(backends/${folder}/steps)
  endif()
  _opbuilder_load_entry(step steps "${folder}" ${ARGN})
  list(TRANSFORM ARGN PREPEND step_)
  return(PROPAGATE ${ARGN})
endfunction()

# The entry <name> as a struct, with the `toolkit`, `compiler` and `language` of its steps.
function(_opbuilder_backend_entry out name)
  _opbuilder_load_entry(its backend ${name})
  _opbuilder_load_entry(tool tools "${its_steps}")
  if(its_steps AND NOT (tool_toolkit AND tool_compiler))
    message(FATAL_ERROR "OpBuilder: the back end ${its_steps} does not name its tools.")
  endif()
  _opbuilder_pack(entry its ${its_keys})
  _opbuilder_language_of_steps(tool_language "${its_steps}")
  _opbuilder_pack(tools tool toolkit compiler language)
  set(${out} "&name=${name}${tools}${entry}" PARENT_SCOPE)
endfunction()

# The back ends that take the steps <steps>.
function(_opbuilder_backends_with out steps)
  _opbuilder_entry_names(all backend)
  set(names "")
  foreach(name IN LISTS all)
    _opbuilder_load_entry(its backend ${name} steps)
    if(its_steps STREQUAL steps)
      list(APPEND names ${name})
    endif()
  endforeach()
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

# Sets <out> to the chosen back end's function for the step <name>.
function(_opbuilder_step out name)
  _opbuilder_load_only(backend steps language)
  if(NOT backend_language STREQUAL "CUDA" AND name MATCHES "^(install_command|find_gpus)$")
    # FindCondaCUDA and doctor look at NVIDIA's toolkits and GPUs with any torch, or none.
    set(backend_steps nvcc)
  endif()
  _opbuilder_load_steps("${backend_steps}" ${name})
  if(step_${name} STREQUAL "")
    message(FATAL_ERROR "OpBuilder: the back end ${backend_steps} has no step ${name}.")
  endif()
  set(${out} ${step_${name}} PARENT_SCOPE)
endfunction()

# Calls a step whose arguments are plain words. A macro, so that it sets its caller's variables.
macro(_opbuilder_call_step _opbuilder_step_name)
  _opbuilder_step(_opbuilder_function ${_opbuilder_step_name})
  cmake_language(CALL ${_opbuilder_function} ${ARGN})
  unset(_opbuilder_function)
endmacro()

# Whether a compiler for .cu files has been chosen.
function(_opbuilder_has_device_compiler out)
  _opbuilder_load_only(host)
  _opbuilder_load_only(clang)
  _opbuilder_load_only(sycl)
  if((host_known AND NOT sycl_known) OR clang_known)
    set(${out} TRUE PARENT_SCOPE)
  else()
    set(${out} FALSE PARENT_SCOPE)
  endif()
endfunction()
