# The ways of spelling NVIDIA's architectures, and which of them the chosen compiler knows.
#
# A parsed architecture is a pair "<virtual>/<code>", such as "80/sm_86" or "90a/compute_90a":
# the two halves of one -gencode flag.
_opbuilder_include(base/cache base/run base/state base/systems base/tables)

# Torch's names. As in its Python builds, the last of most families gets PTX.
function(_opbuilder_architecture_family out name)
  set(
    table
    kepler=3.5+ptx
    kepler+tesla=3.7
    maxwell=5.0,5.2+ptx
    maxwell+tegra=5.3
    pascal=6.0,6.1+ptx
    volta=7.0+ptx
    volta+tegra=7.2
    turing=7.5+ptx
    ampere=8.0,8.6+ptx
    ampere+tegra=8.7
    ada=8.9+ptx
    hopper=9.0+ptx
    blackwell=10.0,10.3,12.0,12.1+ptx
    blackwell+tegra=10.1,11.0
    rubin=10.7+ptx
  )
  set(${out} "" PARENT_SCOPE)
  string(TOLOWER "${name}" name)
  foreach(entry IN LISTS table)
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

# Spells pairs as torch does: 8.0;9.0+PTX. It has no spelling for PTX alone.
function(_opbuilder_torch_architectures out)
  set(items "")
  foreach(pair IN LISTS ARGN)
    string(REGEX MATCH "_(([0-9]+)([0-9][af]?))$" ignored "${pair}")
    set(item ${CMAKE_MATCH_2}.${CMAKE_MATCH_3})
    if("${CMAKE_MATCH_1}/compute_${CMAKE_MATCH_1}" IN_LIST ARGN)
      string(APPEND item +PTX)
    endif()
    list(APPEND items ${item})
  endforeach()
  list(REMOVE_DUPLICATES items)
  set(${out} "${items}" PARENT_SCOPE)
endfunction()

# The numbers that the chosen compiler accepts after sm_, lowest first. Only nvcc's help lists those
# with a suffix.
function(_opbuilder_accepted_architectures out)
  _opbuilder_load_only(toolkit nvcc stamp full_version)
  _opbuilder_load_only(clang path)
  set(key "${toolkit_stamp}${toolkit_full_version}")
  _opbuilder_load(accepted)
  if(NOT accepted_known OR NOT accepted_by STREQUAL "${key}|${clang_path}")
    _opbuilder_cache_read(accepted_numbers architectures "${key}")
    if(accepted_numbers STREQUAL "")
      _opbuilder_ask(list "${toolkit_nvcc}" --list-gpu-arch)
      _opbuilder_ask(help "${toolkit_nvcc}" --help)
      string(REGEX MATCHALL "compute_[0-9]+" accepted_numbers "${list_output}")
      string(REGEX MATCHALL "'sm_[0-9]+[af]'" suffixed "${help_output}")
      list(APPEND accepted_numbers ${suffixed})
      list(TRANSFORM accepted_numbers REPLACE "'|sm_|compute_" "")
      list(REMOVE_DUPLICATES accepted_numbers)
      list(SORT accepted_numbers COMPARE NATURAL)
      if("${list_status}${help_status}" STREQUAL "00")
        _opbuilder_cache_write(architectures "${key}" "${accepted_numbers}" "${toolkit_nvcc}")
      endif()
    endif()
    _opbuilder_assume_architectures(accepted_numbers)
    if(clang_known)
      _opbuilder_keep_clangs_architectures(accepted_numbers)
    endif()
    set(accepted_by "${key}|${clang_path}")
    _opbuilder_save(accepted numbers by)
  endif()
  set(${out} "${accepted_numbers}" PARENT_SCOPE)
endfunction()

# Fills the empty list <_known> with those that every toolkit of the release has.
function(_opbuilder_assume_architectures _known)
  _opbuilder_is_foreign_system(_foreign)
  _opbuilder_load_only(toolkit version)
  if(NOT _foreign OR NOT "${${_known}}" STREQUAL "")
    return()
  endif()
  set(${_known} "75;80;86;87;89;90")
  if(toolkit_version VERSION_LESS 13)
    list(PREPEND ${_known} "50;52;53;60;61;62;70;72")
  endif()
  if(toolkit_version VERSION_GREATER_EQUAL 12)
    list(APPEND ${_known} 90a)
  endif()
  if(toolkit_version VERSION_GREATER_EQUAL 12.8)
    list(APPEND ${_known} "100;100a;120;120a")
  endif()
  return(PROPAGATE ${_known})
endfunction()

# Removes from the list <_numbers> the architectures that the chosen Clang does not know.
function(_opbuilder_keep_clangs_architectures _numbers)
  _opbuilder_load_only(clang path)
  _opbuilder_ask(_cpus "${clang_path}" --target=nvptx64 --print-supported-cpus)
  string(REGEX MATCHALL "sm_[0-9]+[af]?" _known "${_cpus_output}")
  set(_kept "")
  foreach(_number IN LISTS ${_numbers})
    if(sm_${_number} IN_LIST _known OR _known STREQUAL "")
      list(APPEND _kept ${_number})
    endif()
  endforeach()
  set(${_numbers} "${_kept}" PARENT_SCOPE)
endfunction()

# The threads in a warp on each of the architectures that follow, without repeats.
function(_opbuilder_warp_sizes out)
  _opbuilder_load_only(backend warp_sizes)
  set(sizes "")
  foreach(architecture IN LISTS ARGN)
    _opbuilder_look_up(size "${architecture}" "${backend_warp_sizes}")
    list(APPEND sizes ${size})
  endforeach()
  list(REMOVE_DUPLICATES sizes)
  list(SORT sizes)
  set(${out} "${sizes}" PARENT_SCOPE)
endfunction()
