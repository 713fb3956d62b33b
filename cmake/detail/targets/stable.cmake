# TORCH_STABLE_ABI and PY_LIMITED_API: one binary for many versions of torch and Python.
_opbuilder_include(base/state base/text explain/report probe/headers probe/python)

# Checks that <version> is major.minor, between <oldest> and <present>.
function(
  _opbuilder_check_abi_version
  target
  keyword
  version
  oldest
  present
  what
)
  _opbuilder_major_minor(present "${present}")
  if(NOT version MATCHES "^[0-9]+\\.[0-9]+$" OR version VERSION_LESS oldest)
    _opbuilder_refuse(
      "${target}: ${keyword} is '${version}', and must be a ${what} version from ${oldest} on."
      FIX "write ${keyword} ${oldest}"
    )
  elseif(version VERSION_GREATER present)
    _opbuilder_refuse(
      "${target}: ${keyword} is ${version}, but this environment has ${what} ${present}."
      FIX "build with ${what} ${version} or later"
    )
  endif()
endfunction()

# A version as 0xMMmm followed by <padding>.
function(_opbuilder_version_macro out version padding)
  string(REPLACE . " * 256 + " number "65536 + ${version}")
  math(EXPR number "${number}" OUTPUT_FORMAT HEXADECIMAL)
  string(SUBSTRING "${number}" 3 4 digits)
  set(${out} "0x${digits}${padding}" PARENT_SCOPE)
endfunction()

function(_opbuilder_use_stable_abi target version)
  _opbuilder_load_only(torch version openmp)
  _opbuilder_check_abi_version(${target} TORCH_STABLE_ABI "${version}" 2.9 "${torch_version}" torch)
  _opbuilder_version_macro(macro ${version} 000000000000)
  # The shims for CUDA streams are hidden without USE_CUDA, and Intel's without USE_XPU.
  target_compile_definitions(${target} PRIVATE TORCH_TARGET_VERSION=${macro} USE_CUDA)
  _opbuilder_load_only(backend language)
  if(backend_language STREQUAL "SYCL")
    target_compile_definitions(${target} PRIVATE USE_XPU)
  endif()
  set_target_properties(
    ${target}
    PROPERTIES _OPBUILDER_STABLE_ABI ${version} _OPBUILDER_TORCH_TARGET_VERSION ${macro}
  )
  if(NOT torch_openmp MATCHES "/libgomp\\.so")
    # Other builds of torch have no runtime of this one's name.
    set_property(TARGET ${target} PROPERTY _OPBUILDER_NO_OPENMP TRUE)
  endif()
endfunction()

function(_opbuilder_use_limited_api target version)
  _opbuilder_load_only(python version)
  _opbuilder_check_abi_version(${target} PY_LIMITED_API "${version}" 3.9 "${python_version}" Python)
  _opbuilder_is_free_threaded(free_threaded)
  if(free_threaded)
    _opbuilder_note(STATUS
      "${target}: a free-threaded Python has no limited API, so it is not used"
    )
    return()
  endif()
  _opbuilder_version_macro(macro ${version} 0000)
  target_compile_definitions(${target} PRIVATE Py_LIMITED_API=${macro})
  set_target_properties(
    ${target}
    PROPERTIES _OPBUILDER_LIMITED_API ${version} _OPBUILDER_PY_LIMITED_API ${macro}
  )
endfunction()

# The arguments that make after_link.cmake check <target>'s symbols, if it promises anything.
function(_opbuilder_symbol_check_arguments out target)
  _opbuilder_load(cxx headers)
  set(arguments "")
  foreach(name IN ITEMS TORCH_TARGET_VERSION PY_LIMITED_API)
    get_target_property(macro ${target} _OPBUILDER_${name})
    if(macro)
      list(APPEND arguments -D${name}=${macro})
    endif()
  endforeach()
  if(NOT arguments STREQUAL "" AND MSVC)
    _opbuilder_note(STATUS
      "${target}: its symbols are not checked against the stable ABI on Windows"
    )
    set(arguments "")
  elseif(NOT arguments STREQUAL "")
    _opbuilder_python_include_dirs(dirs)
    string(REPLACE ";" "$<SEMICOLON>" dirs "${headers_dirs};${dirs}")
    list(APPEND arguments "-DNM=${CMAKE_NM}" "-DCXX=${cxx_path}" "-DINCLUDE_DIRS=${dirs}")
  endif()
  set(${out} "${arguments}" PARENT_SCOPE)
endfunction()

function(_opbuilder_refuse_torch_python target closure)
  get_target_property(stable ${target} _OPBUILDER_STABLE_ABI)
  get_target_property(limited ${target} _OPBUILDER_LIMITED_API)
  if((stable OR limited) AND "OpBuilder::TorchPython" IN_LIST closure)
    _opbuilder_refuse("${target} asks for a stable ABI, but links OpBuilder::TorchPython, which fits one torch and one Python."
      FIX "register operators with STABLE_TORCH_LIBRARY or TORCH_LIBRARY, and do not link that target"
    )
  endif()
endfunction()
