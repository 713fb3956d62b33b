# Runs after a module's link: notes what _runtime/claims.py must check before the module is opened.
# It is done here since an installed binary may be stripped.
#
# Takes SETTINGS, a file that targets/claims.cmake wrote.
cmake_minimum_required(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../include.cmake")
_opbuilder_include(base/json)
include("${SETTINGS}")

# The TORCH_LIBRARY blocks in <binary>, or in its <objects> if the link left no symbols.
function(registrations out binary objects)
  set(pattern "TORCH_LIBRARY(_FRAGMENT)?_static_init_")
  file(STRINGS "${binary}" symbols REGEX "${pattern}|^\\.symtab$")
  if(symbols STREQUAL "")
    foreach(object IN LISTS objects)
      file(STRINGS "${object}" more REGEX "${pattern}")
      list(APPEND symbols ${more})
    endforeach()
  endif()
  set(found "")
  foreach(symbol IN LISTS symbols)
    # Only the length before a mangled name says where it ends.
    if(symbol MATCHES "L([0-9]+)((STABLE_)?${pattern}.*)")
      string(SUBSTRING "${CMAKE_MATCH_2}" 0 ${CMAKE_MATCH_1} symbol)
    elseif(NOT symbol MATCHES "^\\?(STABLE_)?${pattern}")
      continue()
    endif()
    if(symbol MATCHES "FRAGMENT_static_init_([A-Za-z0-9_]+)_[0-9]+")
      list(APPEND found "TORCH_LIBRARY_FRAGMENT(${CMAKE_MATCH_1})")
    elseif(symbol MATCHES "LIBRARY_static_init_([A-Za-z0-9_]+)")
      list(APPEND found "TORCH_LIBRARY(${CMAKE_MATCH_1})")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES found)
  set(${out} "${found}" PARENT_SCOPE)
endfunction()

set(items "")
foreach(library IN LISTS LIBRARIES)
  registrations(registers "${FILE_${library}}" "${OBJECTS_${library}}")
  file(MD5 "${FILE_${library}}" content)
  _opbuilder_json_object(item "file=${NAME_${library}}" "label=${NAME_${library}} of ${PROJECT}"
    "content=${content}" "registers:LIST=${registers}"
  )
  _opbuilder_json_append(items "${item}")
endforeach()
registrations(registers "${BINARY}" "${OBJECTS}")
file(STRINGS "${BINARY}" asan REGEX "^__asan_init$" LIMIT_COUNT 1)
set(kernels "")
if(WITH_SYCL)
  file(STRINGS "${BINARY}" kernels REGEX "^opbuilder-kernel:")
  list(TRANSFORM kernels REPLACE "^opbuilder-kernel:" "")
endif()
_opbuilder_json_object(claims "label=${MODULE}" "registers:LIST=${registers}" "asan:LIST=${asan}"
  "kernels:LIST=${kernels}" "libraries:JSON=[${items}]"
)

if(NOT CLAIMS STREQUAL "")
  file(WRITE "${CLAIMS}" "${claims}")
endif()
if(NOT LOADER STREQUAL "")
  file(READ "${LOADER}.in" text)
  string(REPLACE "<claims>" "${claims}" text "${text}")
  file(WRITE "${LOADER}" "${text}")
endif()
