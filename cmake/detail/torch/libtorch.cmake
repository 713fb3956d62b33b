# Locates a libtorch: a torch that is used with no interpreter.
include_guard(GLOBAL)

# The root of the torch that <folder> is, or whose CMake package it holds, or "".
function(_opbuilder_torch_root_at out folder)
  set(${out} "" PARENT_SCOPE)
  # CMake does not keep the folder that a relative -D was typed in.
  _opbuilder_folder_with(base "${folder}" "$ENV{PWD};${CMAKE_SOURCE_DIR}")
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${base}" NORMALIZE)
  string(REGEX REPLACE "/share/cmake(/Torch)?/?$|/$" "" root "${folder}")
  foreach(root IN ITEMS "${root}" "${root}/libtorch")
    if(EXISTS "${root}/share/cmake/Torch/TorchConfig.cmake")
      file(REAL_PATH "${root}" root)
      set(${out} "${root}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Whether <root> is an interpreter's torch package, or a prefix that holds one.
function(_opbuilder_belongs_to_python out root)
  _opbuilder_glob(
    found
    "${root}"
    __init__.py
    lib/python3*/*-packages/torch/__init__.py
    ../Lib/site-packages/torch/__init__.py
  )
  string(COMPARE NOTEQUAL "${found}" "" ${out})
  return(PROPAGATE ${out})
endfunction()

# Fills the group `libtorch`: `root` and `origin`, or a `problem`, and `first`, which says that it
# comes before any interpreter's torch. Otherwise it serves only where no interpreter has one.
function(_opbuilder_locate_libtorch)
  set(libtorch_root "")
  set(libtorch_origin "")
  set(libtorch_problem "")
  set(libtorch_first FALSE)
  set(origins Torch_DIR Torch_ROOT CMAKE_PREFIX_PATH)
  list(APPEND origins "ENV Torch_DIR" "ENV Torch_ROOT" "ENV CMAKE_PREFIX_PATH")
  if(CMAKE_DISABLE_FIND_PACKAGE_Torch)
    set(origins "")
  endif()
  foreach(origin IN LISTS origins)
    if(origin MATCHES "^ENV (.*)")
      set(origin "the environment's ${CMAKE_MATCH_1}")
      _opbuilder_env(folders ${CMAKE_MATCH_1})
      cmake_path(CONVERT "${folders}" TO_CMAKE_PATH_LIST folders)
    else()
      string(REPLACE "\\" "/" folders "${${origin}}")
    endif()
    list(FILTER folders EXCLUDE REGEX "^$|NOTFOUND$")
    foreach(folder IN LISTS folders)
      if(libtorch_root STREQUAL "")
        _opbuilder_torch_root_at(libtorch_root "${folder}")
      endif()
    endforeach()
    if(libtorch_root STREQUAL "" AND origin STREQUAL "Torch_DIR" AND NOT folders STREQUAL "")
      set(
        libtorch_problem
        "Torch_DIR is ${folders}, which holds no TorchConfig.cmake.
Fix: configure with -DTorch_DIR=<libtorch>/share/cmake/Torch, or with -UTorch_DIR"
      )
    endif()
    if(NOT "${libtorch_root}${libtorch_problem}" STREQUAL "")
      set(libtorch_origin "${origin}")
      break()
    endif()
  endforeach()

  if(NOT libtorch_origin STREQUAL "")
    _opbuilder_named_interpreter(named)
    _opbuilder_belongs_to_python(pythons "${libtorch_root}")
    _opbuilder_foreign_machine(foreign)
    _opbuilder_elf_machine(machine "${libtorch_root}/lib/libc10.so")
    if(foreign AND machine STREQUAL foreign)
      set(libtorch_first TRUE)
    elseif(named STREQUAL "" AND NOT pythons AND NOT libtorch_origin MATCHES "^the environment")
      set(libtorch_first TRUE)
    endif()
  endif()
  _opbuilder_save(libtorch root origin problem first)
endfunction()

# Says so if the interpreter's torch was preferred to a libtorch of its own.
function(_opbuilder_note_unused_libtorch)
  _opbuilder_load(libtorch python)
  if(libtorch_root STREQUAL "" OR python_state STREQUAL "libtorch")
    return()
  endif()
  _opbuilder_belongs_to_python(pythons "${libtorch_root}")
  if(NOT pythons)
    _opbuilder_note(
      STATUS
      "not using the libtorch in ${libtorch_root} (from ${libtorch_origin}), since ${python_executable} has a torch"
    )
  endif()
endfunction()

# The refusal for <what>, which needs an interpreter.
function(_opbuilder_needs_python_problem out what)
  _opbuilder_load(libtorch)
  _opbuilder_foreign_machine(foreign)
  set(fix "configure with -DPython3_EXECUTABLE=<an interpreter that has torch>")
  if(foreign)
    set(fix "build it on an ${foreign} machine")
  endif()
  set(
    ${out}
    "${what} needs Python, but this build uses the libtorch in ${libtorch_root} (from ${libtorch_origin}).
Fix: use add_torch_library(<name> SHARED ...) for operators, or ${fix}"
    PARENT_SCOPE
  )
endfunction()
