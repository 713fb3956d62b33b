# A target's source files.
include_guard(GLOBAL)

# Adds the list <_sources>, less its CUDA files if the optional component is off.
function(_opbuilder_add_sources target _sources)
  foreach(source IN LISTS ${_sources})
    if(_OpBuilder_CUDA_FALLBACK AND source MATCHES "\\.(cu|hip)$")
      _opbuilder_note(STATUS "${target}: leaving out ${source}, since CUDA is off")
    else()
      target_sources(${target} PRIVATE "${source}")
    endif()
  endforeach()
endfunction()

# The path by which a source's properties are known, wherever it was added.
function(_opbuilder_source_path out source source_dir binary_dir)
  set(base "${source_dir}")
  if(NOT EXISTS "${source_dir}/${source}" AND NOT IS_ABSOLUTE "${source}")
    set(base "${binary_dir}")
  endif()
  cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${base}" NORMALIZE)
  set(${out} "${source}" PARENT_SCOPE)
endfunction()

# The language that would compile <path>, or "" for headers and the like.
function(_opbuilder_source_language out target path)
  get_source_file_property(header "${path}" TARGET_DIRECTORY ${target} HEADER_FILE_ONLY)
  get_source_file_property(language "${path}" TARGET_DIRECTORY ${target} LANGUAGE)
  if(header)
    set(language "")
  elseif(NOT language)
    set(language "")
    set(
      suffixes
      "cu"
      "c"
      "hip"
      "sycl"
      "[sS]"
      "[fF](90|95|03|or)?"
    )
    set(
      names
      CUDA
      C
      HIP
      SYCL
      ASM
      Fortran
    )
    foreach(suffix name IN ZIP_LISTS suffixes names)
      if(path MATCHES "\\.${suffix}$")
        set(language ${name})
      endif()
    endforeach()
  endif()
  _opbuilder_load_only(backend runtime)
  _opbuilder_target_variable(own_hip ${target} CMAKE_HIP_COMPILER_LOADED)
  if(language STREQUAL "HIP" AND backend_runtime STREQUAL "hip" AND NOT own_hip)
    set(language CUDA)
    set_property(SOURCE "${path}" TARGET_DIRECTORY ${target} PROPERTY LANGUAGE CUDA)
  endif()
  set(${out} "${language}" PARENT_SCOPE)
endfunction()

# Refuses sources that are missing or would be skipped. Sets <out> to the CUDA ones.
function(_opbuilder_check_sources out target)
  get_target_property(source_dir ${target} SOURCE_DIR)
  get_target_property(binary_dir ${target} BINARY_DIR)
  _opbuilder_get(sources TARGET ${target} PROPERTY SOURCES)
  if("${sources}" STREQUAL "")
    _opbuilder_refuse(
      "${target} has only CUDA sources, and CUDA is off.
Fix: add a C++ source, or make the target only if(OpBuilder_CUDA_FOUND)"
    )
  endif()

  _opbuilder_target_variable(fallback ${target} _OpBuilder_CUDA_FALLBACK)
  set(cuda_sources "")
  foreach(written IN LISTS sources)
    set(conditional FALSE)
    if(written MATCHES "\\$<|>$")
      # Only the generator knows whether it is used, but it may need architectures.
      if(NOT written MATCHES "([^:,>]+\\.cu?)>*$")
        continue()
      endif()
      set(written "${CMAKE_MATCH_1}")
      set(conditional TRUE)
    endif()
    _opbuilder_source_path(path "${written}" "${source_dir}" "${binary_dir}")
    get_source_file_property(generated "${path}" TARGET_DIRECTORY ${target} GENERATED)
    cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${written}" in_build_tree)
    if(NOT EXISTS "${path}" AND NOT generated AND NOT in_build_tree AND NOT conditional)
      cmake_path(ABSOLUTE_PATH written BASE_DIRECTORY "${source_dir}")
      _opbuilder_refuse(
        "${target}: the source file ${written} does not exist.
Fix: correct its name in SOURCES, where it is relative to ${source_dir}"
      )
    endif()

    _opbuilder_source_language(language ${target} "${path}")
    if(language STREQUAL "")
      continue()
    endif()
    _opbuilder_target_variable(enabled ${target} CMAKE_${language}_COMPILER_LOADED)
    if(enabled AND language STREQUAL "CUDA")
      list(APPEND cuda_sources "${path}")
    elseif(NOT enabled AND NOT conditional)
      _opbuilder_refuse_language(${target} ${language} "${written}")
    elseif(NOT enabled AND NOT (language STREQUAL "CUDA" AND fallback))
      _opbuilder_note(
        WARNING
        "${target}: ${language} is not enabled, so ${written} will be skipped even if its condition holds."
      )
    endif()
  endforeach()
  set(${out} "${cuda_sources}" PARENT_SCOPE)
endfunction()

function(_opbuilder_refuse_language target language source)
  get_target_property(directory ${target} SOURCE_DIR)
  _opbuilder_get(scope GLOBAL PROPERTY _opbuilder_cuda_scope)
  _opbuilder_target_variable(fallback ${target} _OpBuilder_CUDA_FALLBACK)
  set(call "find_package(OpBuilder REQUIRED COMPONENTS CUDA)")
  _opbuilder_load(backend torch)
  if(language MATCHES "CUDA|HIP|SYCL" AND backend_label AND NOT backend_ways)
    _opbuilder_backend_problem(problem)
    _opbuilder_refuse("${target} has the ${language} source ${source}, but ${problem}")
  elseif(language MATCHES "HIP|SYCL")
    set(cause "torch ${torch_version} was not built for ${language}")
    set(fix "leave it out, or write it as a .cu file, which serves every supported GPU")
  elseif(NOT language STREQUAL "CUDA")
    set(cause "${language} is not enabled, so CMake would skip it")
    set(fix "add ${language} to the languages in project()")
  elseif(fallback)
    set(cause "the optional CUDA component is off")
    set(fix "add it with opbuilder_target_sources(), or only if(OpBuilder_CUDA_FOUND)")
  elseif("${scope}" STREQUAL "")
    set(cause "the CUDA component was not asked for")
    set(fix "${call}")
  else()
    set(
      cause
      "CUDA is not enabled in ${directory}.
It was asked for in a function, a block or another directory, in ${scope}.
CMake can enable it only at file scope, in or above the target's directory"
    )
    set(fix "call ${call} at file scope in ${directory}/CMakeLists.txt or above")
  endif()
  _opbuilder_refuse("${target} has the ${language} source ${source}, but ${cause}.\nFix: ${fix}")
endfunction()
