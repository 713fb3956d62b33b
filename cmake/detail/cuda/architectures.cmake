# Expands a list of GPU architectures, and checks it against what the chosen nvcc knows.
include_guard(GLOBAL)

# The numbers that nvcc accepts after sm_, lowest first. Only its help lists those with a suffix.
function(_opbuilder_nvcc_architectures out)
  _opbuilder_load(toolkit nvcc)
  if(NOT nvcc_known)
    _opbuilder_ask(list "${toolkit_nvcc}" --list-gpu-arch)
    string(REGEX MATCHALL "compute_[0-9]+" plain "${list_output}")
    _opbuilder_ask(help "${toolkit_nvcc}" --help)
    string(REGEX MATCHALL "'sm_[0-9]+[af]'" suffixed "${help_output}")
    set(nvcc_architectures ${plain} ${suffixed})
    list(TRANSFORM nvcc_architectures REPLACE "'|sm_|compute_" "")
    list(REMOVE_DUPLICATES nvcc_architectures)
    list(SORT nvcc_architectures COMPARE NATURAL)
    _opbuilder_assume_architectures(nvcc_architectures)
    _opbuilder_backend_takes(with_clang clang)
    if(with_clang)
      _opbuilder_keep_clangs_architectures(nvcc_architectures)
    endif()
    _opbuilder_save(nvcc architectures)
  endif()
  set(${out} "${nvcc_architectures}" PARENT_SCOPE)
endfunction()

# Parses <items>, leaves out what nvcc does not know, and adds PTX for the newest if <ptx> is on.
function(_opbuilder_known_architectures out ptx items)
  _opbuilder_nvcc_architectures(known)
  set(pairs "")
  set(newest "")
  foreach(item IN LISTS items)
    _opbuilder_parse_numbered_architecture(parsed "${item}")
    foreach(pair IN LISTS parsed)
      string(REGEX REPLACE "/.*" "" number ${pair})
      if(number IN_LIST known)
        list(APPEND pairs ${pair})
        if(number MATCHES "^[0-9]+$" AND NOT newest GREATER number)
          set(newest ${number})
        endif()
      endif()
    endforeach()
  endforeach()
  if(ptx AND newest)
    list(APPEND pairs ${newest}/compute_${newest})
  endif()
  list(REMOVE_DUPLICATES pairs)
  set(${out} "${pairs}" PARENT_SCOPE)
endfunction()

# Expands all, all-major, Common, native, Auto and family names. Sets <out> to NOTFOUND for others.
function(_opbuilder_expand_architecture_word out word)
  _opbuilder_load(torch)
  _opbuilder_nvcc_architectures(every)
  list(FILTER every EXCLUDE REGEX "[af]$")
  list(TRANSFORM every PREPEND sm_)
  string(TOLOWER "${word}" word)
  set(pairs "")
  if(word MATCHES "^(native|auto)$")
    _opbuilder_native_architectures(pairs)
  endif()
  if(word STREQUAL "common" OR (word STREQUAL "auto" AND pairs STREQUAL ""))
    if(torch_known)
      _opbuilder_known_architectures(pairs TRUE "${torch_architectures}")
    endif()
    if(pairs STREQUAL "")
      set(word all-major)
    endif()
  endif()

  if(word STREQUAL "all")
    _opbuilder_known_architectures(pairs TRUE "${every}")
  elseif(word STREQUAL "all-major")
    list(GET every 0 oldest)
    list(FILTER every INCLUDE REGEX "0$")
    _opbuilder_known_architectures(pairs TRUE "${oldest};${every}")
  elseif(NOT word MATCHES "^(native|auto|common)$")
    string(REGEX REPLACE "\\+ptx$" "" name "${word}")
    _opbuilder_architecture_family(members "${name}")
    if(members STREQUAL "")
      set(pairs NOTFOUND)
    elseif("${word};${members}" MATCHES "ptx")
      _opbuilder_known_architectures(pairs TRUE "${members}")
    else()
      _opbuilder_known_architectures(pairs FALSE "${members}")
    endif()
  endif()
  set(${out} "${pairs}" PARENT_SCOPE)
endfunction()

# Says which CUDA releases have the first of <numbers>, where that is known. Only a hint: nvcc is
# the one that is asked.
function(_opbuilder_releases_for_architecture out numbers)
  set(
    table
    "3[57]=11.8 or older"
    "(5[023]|6[012]|7[02])=12.9 or older"
    "(89|90)=11.8 or later"
    "90a=12.0 or later"
    "101[af]?=12.8 or 12.9, and 13.0 calls it 11.0"
    "(100|120)a?=12.8 or later"
    "((100|120)f|(103|121)[af]?)=12.9 or later"
    "(88|110[af]?)=13.0 or later"
    "107[af]?=13.4 or later"
  )
  set(${out} "" PARENT_SCOPE)
  foreach(entry IN LISTS table)
    string(REPLACE "=" ";" entry "${entry}")
    list(POP_FRONT entry pattern releases)
    if(numbers MATCHES "^${pattern}(;|$)")
      set(${out} ". That needs CUDA ${releases}, and a torch built for it" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

function(_opbuilder_cuda_fallback_architectures out)
  _opbuilder_expand_architecture_word(${out} common)
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_cuda_parse_architectures out out_problem text origin)
  _opbuilder_load(toolkit)
  _opbuilder_nvcc_architectures(known)
  string(REGEX MATCHALL "[^ \t\r\n;,\"']+" items "${text}")
  _opbuilder_drop_other_makers(items)
  set(compiler "nvcc ${toolkit_version}")
  _opbuilder_backend_takes(with_clang clang)
  if(with_clang)
    _opbuilder_load_only(host label)
    set(compiler "${host_label} with CUDA ${toolkit_version}")
  endif()
  set(pairs "")
  set(fault "")
  foreach(item IN LISTS items)
    _opbuilder_parse_numbered_architecture(parsed "${item}")
    if(parsed STREQUAL "")
      _opbuilder_expand_architecture_word(parsed "${item}")
    endif()
    string(REGEX MATCHALL "[0-9]+[af]?" unknown "${parsed}")
    list(REMOVE_ITEM unknown ${known})
    if(parsed STREQUAL "NOTFOUND")
      set(fault "unknown CUDA architecture '${item}' in ${origin}")
    elseif(parsed STREQUAL "" AND item MATCHES "^[Nn]ative$")
      set(fault "${origin} asks for '${item}', but no GPU is visible")
    elseif(parsed STREQUAL "" OR unknown)
      set(
        fault
        "${compiler} cannot compile for the architecture '${item}' in ${origin}"
      )
      _opbuilder_releases_for_architecture(releases "${unknown}")
      string(APPEND fault "${releases}")
    endif()
    if(fault)
      break()
    endif()
    list(APPEND pairs ${parsed})
  endforeach()
  if(items STREQUAL "")
    set(fault "${origin} names no CUDA architecture")
  endif()

  set(${out_problem} "" PARENT_SCOPE)
  if(fault)
    list(TRANSFORM known REPLACE "([0-9])([af]?)$" ".\\1\\2")
    list(JOIN known " " known)
    set(
      ${out_problem}
      "${fault}.
${compiler} knows ${known}.
They may be written as 8.6, 8.6+PTX, 86, 86-real, 86-virtual, sm_86, Ampere, native, all or all-major.
Fix: set ${origin} to some of those"
      PARENT_SCOPE
    )
  endif()
  list(REMOVE_DUPLICATES pairs)
  set(${out} "${pairs}" PARENT_SCOPE)
endfunction()
