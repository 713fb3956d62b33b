# Has verify/list_claims.cmake note what a module brings that a process can hold only one of.
_opbuilder_include(base/files base/state base/text targets/properties)

function(_opbuilder_claims_settings out target)
  _opbuilder_work_dir(work)
  set(${out} "${work}/loaders/${target}/$<CONFIG>/claims.cmake" PARENT_SCOPE)
endfunction()

# Call before the step that puts the loader beside the binary.
function(_opbuilder_add_claims_step target)
  _opbuilder_claims_settings(settings ${target})
  _opbuilder_detail_file(script verify/list_claims.cmake)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${settings}")
  add_custom_command(
    TARGET ${target}
    POST_BUILD
    COMMAND "${CMAKE_COMMAND}" "-DSETTINGS=${settings}" -P "${script}"
    VERBATIM
  )
endfunction()

function(_opbuilder_generate_claims_settings target closure)
  _opbuilder_work_dir(work)
  _opbuilder_get(loader TARGET ${target} PROPERTY _OPBUILDER_LOADER)
  _opbuilder_get(module TARGET ${target} PROPERTY _OPBUILDER_MODULE)
  set(claims "")
  if(_OPBUILDER_JIT)
    set(claims "${work}/claims/${target}.json")
  endif()
  set(name TARGET_SONAME_FILE_NAME)
  if(WIN32)
    set(name TARGET_FILE_NAME)
  endif()

  set(text "")
  _opbuilder_own_shared_libraries(libraries "${closure}")
  foreach(library IN LISTS libraries)
    _opbuilder_append_setting(text FILE_${library} "$<TARGET_FILE:${library}>")
    _opbuilder_append_setting(text NAME_${library} "$<${name}:${library}>")
    _opbuilder_append_setting(text OBJECTS_${library} "$<TARGET_OBJECTS:${library}>")
  endforeach()
  _opbuilder_append_setting(text LIBRARIES "${libraries}")
  _opbuilder_append_setting(text BINARY "$<TARGET_FILE:${target}>")
  _opbuilder_append_setting(text OBJECTS "$<TARGET_OBJECTS:${target}>")
  if("OpBuilder::TorchSYCL" IN_LIST closure)
    _opbuilder_append_setting(text WITH_SYCL TRUE)
  endif()
  _opbuilder_append_setting(text MODULE "${module}")
  _opbuilder_append_setting(text PROJECT "${CMAKE_PROJECT_NAME}")
  _opbuilder_append_setting(text LOADER "${loader}")
  _opbuilder_append_setting(text CLAIMS "${claims}")
  _opbuilder_claims_settings(settings ${target})
  file(GENERATE OUTPUT "${settings}" CONTENT "${text}")
endfunction()
