# Each test file is one CTest test. Its label is its tier: envs, fixes, gpu, others, sycl or default.
if(NOT Python3_EXECUTABLE)
  find_program(Python3_EXECUTABLE NAMES python3 python)
endif()

file(GLOB files RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS "*/test_*.py")
foreach(file IN LISTS files)
  string(REGEX REPLACE "/test_(.*)\\.py$" ".\\1" name "${file}")
  set(tier default)
  if(file MATCHES "^(envs|fixes|gpu|others|sycl)/")
    set(tier ${CMAKE_MATCH_1})
  endif()
  add_test(
    NAME ${name}
    COMMAND "${Python3_EXECUTABLE}" -B -m pytest -p no:cacheprovider "${file}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  )
  set_tests_properties(
    ${name}
    PROPERTIES
      LABELS ${tier}
      TIMEOUT 5400
      ENVIRONMENT "OPBUILDER_TEST_CMAKE=${CMAKE_COMMAND}"
      ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_append:${PROJECT_BINARY_DIR}/pytest"
      # Shows a file whose every test was skipped or deselected as skipped.
      SKIP_REGULAR_EXPRESSION "= ([0-9]+ skipped, )?[0-9]+ (skipped|deselected) in"
  )
  if(tier STREQUAL "others")
    set_tests_properties(${name} PROPERTIES TIMEOUT 172800)
  endif()
  foreach(kernels IN ITEMS opbuilder_adam opbuilder_allreduce opbuilder_c10d)
    if(TARGET ${kernels} AND file MATCHES "^(kernels|gpu)/")
      # Otherwise these would build the kernels again, on first use.
      set_property(
        TEST ${name}
        APPEND
        PROPERTY
          ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_prepend:$<TARGET_FILE_DIR:${kernels}>"
      )
    endif()
  endforeach()
endforeach()
