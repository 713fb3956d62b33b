# Architectures that are plain names, such as gfx90a.
include_guard(GLOBAL)

function(_opbuilder_named_architecture_flags out)
  _opbuilder_load_only(backend architecture)
  list(GET backend_architecture 1 flag)
  list(TRANSFORM ARGN PREPEND "${flag}" OUTPUT_VARIABLE flags)
  set(${out} "${flags}" PARENT_SCOPE)
endfunction()

function(_opbuilder_named_architectures_in_flags out_given out flags)
  _opbuilder_load_only(backend architecture)
  list(GET backend_architecture 0 pattern)
  string(
    REGEX MATCHALL "--(offload-arch|cuda-gpu-arch|amdgpu-target)[\\]?=[^ ;>]+"
    given
    "${flags}"
  )
  string(REGEX MATCHALL "${pattern}" ${out} "${given}")
  string(COMPARE NOTEQUAL "${given}" "" ${out_given})
  return(PROPAGATE ${out} ${out_given})
endfunction()

# Sets <out> to the reason why the compiler does not take the architecture <name>, or to "".
function(_opbuilder_why_unknown out name)
  _opbuilder_load(host)
  _opbuilder_clang_flags(flags "${host_path}")
  _opbuilder_named_architecture_flags(flag ${name})
  set(pattern "error: ([^;\n]*)")
  _opbuilder_cached_answer(
    ${out}
    "${host_path}"
    "${pattern}"
    ${flags}
    ${flag}
    "-###"
    -c
    empty
  )
  return(PROPAGATE ${out})
endfunction()

# Torch's own list, cut to what the compiler knows, else the default of this SDK's generation.
function(_opbuilder_named_fallback_architectures out)
  _opbuilder_load(backend torch host)
  list(GET backend_architecture 0 pattern)
  list(FILTER torch_architectures INCLUDE REGEX "^${pattern}$")
  set(names "")
  foreach(name IN LISTS torch_architectures)
    _opbuilder_why_unknown(reason ${name})
    if(reason STREQUAL "")
      list(APPEND names ${name})
    endif()
  endforeach()
  if(names STREQUAL "")
    _opbuilder_clang_language(ignored names "${host_path}")
  endif()
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

# Sets <out> to the words of <text>, less those for other makers' GPUs, since one project serves all.
function(_opbuilder_own_architecture_words out text)
  string(REGEX MATCHALL "[^ \t\r\n;,\"']+" items "${text}")
  set(words "")
  foreach(item IN LISTS items)
    _opbuilder_parse_numbered_architecture(numbered "${item}")
    _opbuilder_architecture_family(family "${item}")
    if("${numbered}${family}" STREQUAL "" AND NOT item MATCHES "^(OFF|all-major)$")
      list(APPEND words "${item}")
    endif()
  endforeach()
  _opbuilder_drop_other_makers(words)
  set(${out} "${words}" PARENT_SCOPE)
endfunction()

function(_opbuilder_named_parse_architectures out out_problem text origin)
  _opbuilder_load(backend host)
  _opbuilder_own_architecture_words(words "${text}")
  if(words STREQUAL "")
    _opbuilder_note(
      STATUS
      "passing over ${origin}, which names no architecture of ${backend_label}"
    )
    _opbuilder_named_default_architectures(${out} ignored ${out_problem})
    return(PROPAGATE ${out} ${out_problem})
  endif()

  list(GET backend_architecture 0 pattern)
  set(names "")
  set(fault "")
  foreach(word IN LISTS words)
    set(more "${word}")
    set(reason "")
    if(word MATCHES "^([Nn]ative|[Aa]uto)$")
      _opbuilder_named_gpus(more)
      if(more STREQUAL "")
        set(reason "no GPU is visible")
      endif()
    elseif(word MATCHES "^([Aa]ll|[Cc]ommon)$")
      _opbuilder_named_fallback_architectures(more)
    elseif(word MATCHES "^${pattern}$")
      _opbuilder_why_unknown(reason "${word}")
    else()
      set(reason "it is no name of a ${backend_label} architecture")
    endif()
    if(NOT reason STREQUAL "" AND fault STREQUAL "")
      set(fault "${host_label} cannot compile for '${word}' in ${origin}: ${reason}.")
    endif()
    list(APPEND names ${more})
  endforeach()
  list(REMOVE_DUPLICATES names)
  set(${out} "${names}" PARENT_SCOPE)
  if(fault)
    list(GET backend_query 0 query)
    string(APPEND fault "\nFix: set ${origin} to your GPU's architecture, which ${query} tells")
  endif()
  set(${out_problem} "${fault}" PARENT_SCOPE)
endfunction()

function(_opbuilder_named_default_architectures out out_origin out_problem)
  _opbuilder_load(backend)
  foreach(origin IN ITEMS CMAKE_CUDA_ARCHITECTURES ${backend_architecture_variables})
    _opbuilder_read_choice(text ours ${origin})
    if(text STREQUAL "")
      _opbuilder_remembered_env(text ${origin})
    endif()
    _opbuilder_own_architecture_words(words "${text}")
    if(NOT words STREQUAL "")
      _opbuilder_named_parse_architectures(${out} ${out_problem} "${text}" ${origin})
      set(${out_origin} ${origin})
      return(PROPAGATE ${out} ${out_origin} ${out_problem})
    endif()
  endforeach()

  set(origin "the visible GPUs")
  set(problem "")
  list(GET backend_architecture_variables -1 variable)
  _opbuilder_named_gpus(names)
  if(names)
    _opbuilder_named_parse_architectures(names problem "${names}" "${origin}")
    string(
      REPLACE "set ${origin} to your GPU's"
      "install a newer SDK, or set ${variable} to another"
      problem
      "${problem}"
    )
  else()
    set(origin "torch's list")
    _opbuilder_named_fallback_architectures(names)
  endif()
  if(names STREQUAL "")
    set(problem "no GPU is visible, and the compiler knows none of torch's architectures.")
    string(APPEND problem "\nFix: set ${variable} to those to build for")
  endif()
  set(${out} "${names}" PARENT_SCOPE)
  set(${out_origin} "${origin}" PARENT_SCOPE)
  set(${out_problem} "${problem}" PARENT_SCOPE)
endfunction()

# Removes the architectures of every back end but this one from the list <_words>.
function(_opbuilder_drop_other_makers _words)
  _opbuilder_load_only(backend name)
  _opbuilder_backend_names(_names named)
  list(REMOVE_ITEM _names "${backend_name}")
  foreach(_name IN LISTS _names)
    _opbuilder_load_backend(${_name})
    list(GET backend_architecture 0 _pattern)
    list(FILTER ${_words} EXCLUDE REGEX "^${_pattern}$")
  endforeach()
  return(PROPAGATE ${_words})
endfunction()
