# One parser for every way of spelling GPU architectures.
#
# A parsed architecture is a pair "<virtual>/<code>", such as "80/sm_86" or "90a/compute_90a":
# the two halves of one -gencode flag.
include_guard(GLOBAL)

# Torch's names. As in its Python builds, the last of most families gets PTX.
function(_opbuilder_architecture_family out name)
  set(
    table
    "Kepler=3.5+PTX"
    "Kepler+Tesla=3.7"
    "Maxwell=5.0,5.2+PTX"
    "Maxwell+Tegra=5.3"
    "Pascal=6.0,6.1+PTX"
    "Volta=7.0+PTX"
    "Volta+Tegra=7.2"
    "Turing=7.5+PTX"
    "Ampere=8.0,8.6+PTX"
    "Ampere+Tegra=8.7"
    "Ada=8.9+PTX"
    "Hopper=9.0+PTX"
    "Blackwell=10.0,10.3,12.0,12.1+PTX"
    "Blackwell+Tegra=10.1,11.0"
    "Rubin=10.7+PTX"
  )
  set(${out} "" PARENT_SCOPE)
  string(TOLOWER "${name}" name)
  foreach(entry IN LISTS table)
    string(TOLOWER "${entry}" entry)
    string(REGEX REPLACE "[=,]" ";" entry "${entry}")
    list(POP_FRONT entry key)
    if(key STREQUAL name)
      set(${out} "${entry}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Parses one numbered item: 8.6, 8.6+PTX, 8.6(8.0), 86, 86-real, 86-virtual, sm_86 or compute_86,
# each with an optional a or f. Sets <out> to "" if it is none of them.
function(_opbuilder_parse_numbered_architecture out item)
  string(TOLOWER "${item}" item)
  set(pairs "")
  if(item MATCHES "^([0-9]+\\.[0-9][af]?)(\\(([0-9]+\\.[0-9][af]?)\\))?(\\+ptx)?$")
    set(ptx "${CMAKE_MATCH_4}")
    string(REPLACE "." "" virtual "${CMAKE_MATCH_3}")
    string(REPLACE "." "" real "${CMAKE_MATCH_1}")
    if(virtual STREQUAL "")
      set(virtual ${real})
    endif()
    set(pairs ${virtual}/sm_${real})
    if(ptx)
      list(APPEND pairs ${virtual}/compute_${virtual})
    endif()
  elseif(item MATCHES "^(sm|compute)_([0-9]+[af]?)$")
    set(pairs ${CMAKE_MATCH_2}/${item})
  elseif(item MATCHES "^([0-9][0-9]+[af]?)(-real|-virtual|\\+ptx)?$")
    if(NOT CMAKE_MATCH_2 STREQUAL "-virtual")
      list(APPEND pairs ${CMAKE_MATCH_1}/sm_${CMAKE_MATCH_1})
    endif()
    if(NOT CMAKE_MATCH_2 STREQUAL "-real")
      list(APPEND pairs ${CMAKE_MATCH_1}/compute_${CMAKE_MATCH_1})
    endif()
  endif()
  set(${out} "${pairs}" PARENT_SCOPE)
endfunction()

function(_opbuilder_cuda_architectures_in_flags out_given out_pairs flags)
  set(pairs "")
  set(given FALSE)
  if(
    " ${flags}"
      MATCHES
      "[ :;'\"](-gencode|--generate-code|-arch|--gpu-architecture|--cuda-gpu-arch|--offload-arch)([ =;'\"]|$)"
  )
    set(given TRUE)
    string(REGEX MATCHALL "(sm|compute)_[0-9]+[af]?" codes "${flags}")
    foreach(code IN LISTS codes)
      _opbuilder_parse_numbered_architecture(pair ${code})
      list(APPEND pairs ${pair})
    endforeach()
  endif()
  set(${out_given} ${given} PARENT_SCOPE)
  set(${out_pairs} "${pairs}" PARENT_SCOPE)
endfunction()

function(_opbuilder_cuda_architecture_flags out)
  list(
    TRANSFORM ARGN
    REPLACE "^(.*)/(.*)$" "-gencode=arch=compute_\\1,code=\\2"
    OUTPUT_VARIABLE flags
  )
  set(${out} "${flags}" PARENT_SCOPE)
endfunction()

# Spells pairs as CMake does: 80-real, 90-virtual, or 90 for both.
function(_opbuilder_cmake_architectures out)
  set(items "")
  foreach(pair IN LISTS ARGN)
    if(NOT pair MATCHES "/(sm|compute)_(.*)$")
      # Another maker's.
      list(APPEND items ${pair})
      continue()
    endif()
    set(number ${CMAKE_MATCH_2})
    if("${number}/sm_${number}" IN_LIST ARGN AND "${number}/compute_${number}" IN_LIST ARGN)
      list(APPEND items ${number})
    elseif(CMAKE_MATCH_1 STREQUAL "sm")
      list(APPEND items ${number}-real)
    else()
      list(APPEND items ${number}-virtual)
    endif()
  endforeach()
  list(REMOVE_DUPLICATES items)
  set(${out} "${items}" PARENT_SCOPE)
endfunction()

# Whether there are pairs, and each is compiled for compute capability 8.0 or later.
function(_opbuilder_cuda_have_bf16 out)
  set(older "${ARGN}")
  list(FILTER older INCLUDE REGEX "^[0-7][0-9][af]?/")
  if(ARGC GREATER 1 AND older STREQUAL "")
    set(${out} TRUE PARENT_SCOPE)
  else()
    set(${out} FALSE PARENT_SCOPE)
  endif()
endfunction()
