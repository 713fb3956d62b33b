# Which back end this torch and the user's choices call for.
include_guard(GLOBAL)

function(_opbuilder_names_clang out command)
  set(${out} FALSE PARENT_SCOPE)
  if(command MATCHES "(^|[/ ;-])(amd)?clang(\\+\\+)?(-[0-9.]+)?($|[ ;])")
    set(${out} TRUE PARENT_SCOPE)
  endif()
endfunction()

function(_opbuilder_backend_of_torch out)
  _opbuilder_load_only(torch marks cuda)
  _opbuilder_backend_names(names)
  # Those that are refused come first, since they may imitate another.
  list(REVERSE names)
  foreach(name IN LISTS names)
    _opbuilder_load_backend(${name})
    set(marks ${torch_marks} cuda${torch_cuda})
    list(FILTER marks INCLUDE REGEX "${backend_torch}")
    if(backend_torch AND marks)
      set(${out} ${name} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  if(torch_cuda STREQUAL "")
    set(${out} cpu PARENT_SCOPE)
  else()
    set(${out} nvcc PARENT_SCOPE)
  endif()
endfunction()

# Fills the group `backend` with the entry <name>. <origin> says who asked for it, or is "".
function(_opbuilder_use_backend name origin)
  _opbuilder_load_backend(${name})
  set(backend_origin "${origin}")
  _opbuilder_save(backend origin ${backend_fields})
  _opbuilder_json_object(json "name=${name}" "label=${backend_label}" "found_through=${origin}")
  _opbuilder_record_section(backend "${json}")
endfunction()

# Needs torch to be found. Sets <out_problem> if OPBUILDER_BACKEND names none.
function(_opbuilder_identify_backend out_problem)
  set(${out_problem} "" PARENT_SCOPE)
  _opbuilder_load_only(backend)
  if(backend_known)
    return()
  endif()
  _opbuilder_backend_of_torch(name)
  set(origin "")
  _opbuilder_remembered_env(asked OPBUILDER_BACKEND)
  if(NOT "${OPBUILDER_BACKEND}" STREQUAL "")
    set(asked "${OPBUILDER_BACKEND}")
  endif()
  _opbuilder_read_choice(pinned earlier CMAKE_CUDA_COMPILER)
  _opbuilder_env(ambient CUDACXX)

  if(NOT asked STREQUAL "")
    _opbuilder_backend_names(known clang)
    list(PREPEND known nvcc)
    string(TOLOWER "${asked}" name)
    set(origin OPBUILDER_BACKEND)
    if(NOT name IN_LIST known)
      list(JOIN known ", " known)
      set(
        ${out_problem}
        "OPBUILDER_BACKEND=${asked} is no back end.\nFix: set it to one of ${known}"
        PARENT_SCOPE
      )
      return()
    endif()
  elseif(name STREQUAL "nvcc")
    set(commands pinned earlier ambient)
    set(origins CMAKE_CUDA_COMPILER "an earlier run" CUDACXX)
    foreach(command from IN ZIP_LISTS commands origins)
      if(NOT ${command} STREQUAL "")
        _opbuilder_names_clang(is_clang "${${command}}")
        if(is_clang)
          set(name clang)
          set(origin "${from}")
        endif()
        break()
      endif()
    endforeach()
  endif()
  _opbuilder_use_backend(${name} "${origin}")
endfunction()

# Whether the back end takes <way>. Before one is known, nvcc stands in, as for the modules alone.
function(_opbuilder_backend_takes out way)
  _opbuilder_load_only(backend ways)
  if(backend_ways STREQUAL "")
    set(backend_ways cuda nvcc)
  endif()
  set(${out} FALSE PARENT_SCOPE)
  if(way IN_LIST backend_ways)
    set(${out} TRUE PARENT_SCOPE)
  endif()
endfunction()

# The version of the back end's runtime that torch was built with, as major.minor, or "".
function(_opbuilder_torch_runtime out)
  _opbuilder_load_only(backend runtime)
  _opbuilder_load_only(torch cuda hip)
  _opbuilder_major_minor(${out} "${torch_${backend_runtime}}")
  return(PROPAGATE ${out})
endfunction()

# Sets <out> to why this torch cannot run the back end's code, or to "".
function(_opbuilder_backend_problem out)
  _opbuilder_load(python torch backend)
  _opbuilder_torch_runtime(version)
  _opbuilder_backend_of_torch(own)
  set(
    cpu_code
    "To build CPU code instead, use find_package(OpBuilder REQUIRED OPTIONAL_COMPONENTS CUDA)"
  )
  if(torch_installer STREQUAL "libtorch")
    set(python_prefix "${torch_root}")
  endif()
  set(found "torch ${torch_version} in ${python_prefix}")

  if(backend_label AND NOT backend_ways)
    set(text "${found} is for ${backend_label}, whose device code OpBuilder cannot build.")
    string(APPEND text "\nFix: leave out the device code. ${cpu_code}")
  elseif(
    backend_runtime STREQUAL "hip"
    AND own STREQUAL backend_name
    AND python_executable STREQUAL ""
  )
    set(text "${found} is for ${backend_label}, and hipify needs that torch's Python.")
    string(APPEND text "\nFix: configure with -DPython3_EXECUTABLE=<an interpreter that has it>")
  elseif(version AND (own STREQUAL "nvcc" OR own STREQUAL backend_name))
    set(text "")
  elseif(backend_origin AND NOT (own STREQUAL "cpu" AND "cuda" IN_LIST backend_ways))
    set(
      text
      "${backend_origin} is ${backend_name}, but ${found} was not built for ${backend_label}."
    )
    string(
      APPEND text
      "\nFix: install a torch for ${backend_label}, or drop that setting or its toolchain file"
    )
  else()
    _opbuilder_cuda_torch_command(fix)
    set(text "CUDA is needed, but ${found} was built without it.\n${cpu_code}.\nFix: ${fix}")
  endif()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

function(_opbuilder_cuda_torch_command out)
  _opbuilder_load(torch)
  if(torch_installer STREQUAL "libtorch")
    set(${out} "configure with -DTorch_DIR=<a libtorch with CUDA>/share/cmake/Torch")
  elseif(torch_installer STREQUAL "conda")
    _opbuilder_conda_install(${out} "pytorch=*=cuda*")
  else()
    string(REGEX REPLACE "\\+.*" "" version "${torch_version}")
    _opbuilder_pip_install(${out} --force-reinstall "torch==${version}")
  endif()
  return(PROPAGATE ${out})
endfunction()
