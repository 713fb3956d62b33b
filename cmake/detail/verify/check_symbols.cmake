# Checks that a binary needs only the stable parts of torch and Python. Included by
# after_link.cmake.
#
# A C function is stable if the headers still declare it under the version macro that was asked for.

# The text of <headers> as the compiler sees it with <definition>.
function(preprocess out headers definition)
  list(TRANSFORM headers PREPEND --include=)
  file(TOUCH "${BINARY}.cpp")
  list(TRANSFORM INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  execute_process(
    COMMAND
      "${CXX}" -E -P -std=c++17 -DUSE_CUDA -D${definition} ${includes} ${headers} "${BINARY}.cpp"
    OUTPUT_VARIABLE text
    COMMAND_ERROR_IS_FATAL ANY
  )
  file(REMOVE "${BINARY}.cpp")
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Sets <out> to the symbols that match <pattern> and are not declared in <text>.
function(undeclared out pattern text)
  set(names ${needed})
  list(FILTER names INCLUDE REGEX "${pattern}")
  foreach(name IN LISTS names)
    if(text MATCHES "[^A-Za-z0-9_]${name}[^A-Za-z0-9_]")
      list(REMOVE_ITEM names ${name})
    endif()
  endforeach()
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

function(refuse_symbols promise keyword)
  if(ARGC GREATER 2)
    list(JOIN ARGN "\n  " names)
    fail(
      "${BINARY} needs symbols that are outside ${promise}:\n  ${names}
Fix: stop using them, or raise or remove ${keyword}"
    )
  endif()
endfunction()

execute_process(
  COMMAND "${NM}" --dynamic --undefined-only --demangle "${BINARY}"
  OUTPUT_VARIABLE needed
  COMMAND_ERROR_IS_FATAL ANY
)
string(REGEX REPLACE "[][;]" "_" needed "${needed}")
string(REGEX MATCHALL " U [^\n@]+" needed "${needed}")
list(TRANSFORM needed REPLACE "^ U " "")

if(TORCH_TARGET_VERSION)
  set(unstable ${needed})
  list(FILTER unstable INCLUDE REGEX "(^|[^A-Za-z0-9_])(at|c10|c10d|caffe2|torch)::")
  set(shims torch/csrc/inductor/aoti_torch/c/shim.h)
  list(GET INCLUDE_DIRS 0 view)
  set(patterns stable/c/shim.h inductor/aoti_torch/generated/c_shim_*.h)
  list(TRANSFORM patterns PREPEND "${view}/torch/csrc/")
  file(GLOB more RELATIVE "${view}" ${patterns})
  list(APPEND shims ${more})
  preprocess(text "${shims}" TORCH_TARGET_VERSION=${TORCH_TARGET_VERSION})
  undeclared(newer "^(aoti_)?torch_" "${text}")
  refuse_symbols("torch's stable ABI" TORCH_STABLE_ABI ${unstable} ${newer})
endif()
if(PY_LIMITED_API)
  preprocess(text "Python.h;structmember.h" Py_LIMITED_API=${PY_LIMITED_API})
  # PY_SSIZE_T_CLEAN renames some stable functions.
  list(TRANSFORM needed REPLACE "^_(Py.*)_SizeT$" "\\1")
  undeclared(unlimited "^_?Py" "${text}")
  refuse_symbols("Python's limited API" PY_LIMITED_API ${unlimited})
endif()
