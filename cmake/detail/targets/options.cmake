# Puts the user's options and definitions on a target, as text.
_opbuilder_include(base/state base/systems base/text explain/report targets/properties)

# Makes <text> one literal item of a list inside a generator expression.
function(_opbuilder_property_literal out text)
  _opbuilder_genex_literal(text "${text}")
  string(REPLACE ";" "\\$<SEMICOLON>" text "${text}")
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Adds the options in the list <_options> for one language.
function(_opbuilder_add_options target language _options)
  set(condition "$<COMPILE_LANGUAGE:${language}>")
  # One SHELL: group, because CMake drops the second -Xcompiler or -include of a plain list.
  set(group "")
  foreach(option IN LISTS ${_options} ITEMS "$<0:end>")
    if(option MATCHES "^(-std=|--std=|[-/]std:)(c|gnu)\\+\\+([0-9][0-9a-z])$")
      _opbuilder_ask_for_standard(${target} ${language} ${CMAKE_MATCH_3} ${CMAKE_MATCH_2})
    elseif(option MATCHES "\\$<|^SHELL:")
      if(NOT group STREQUAL "")
        target_compile_options(${target} PRIVATE "$<${condition}:SHELL:${group}>")
        set(group "")
      endif()
      if(NOT option STREQUAL "$<0:end>")
        target_compile_options(${target} PRIVATE "$<${condition}:${option}>")
      endif()
    elseif(NOT option STREQUAL "")
      if(
        language STREQUAL "CUDA"
        AND option MATCHES "^-D."
        AND NOT CMAKE_CUDA_COMPILER_ID STREQUAL "Clang"
      )
        _opbuilder_nvcc_literal(option "${option}")
      endif()
      string(REGEX REPLACE "([^-A-Za-z0-9_./=:+,;])" "\\\\\\1" option "${option}")
      _opbuilder_property_literal(option "${option}")
      string(APPEND group " ${option}")
    endif()
  endforeach()
endfunction()

# Turns a -std flag into the target's property, so that it can be raised to torch's.
function(_opbuilder_ask_for_standard target language standard dialect)
  set(drafts "0x;1y;1z;2a;2b;2c;03")
  set(years "11;14;17;20;23;26;98")
  list(FIND drafts ${standard} at)
  if(at GREATER_EQUAL 0)
    list(GET years ${at} standard)
  endif()
  string(COMPARE EQUAL ${dialect} gnu extensions)
  set_target_properties(
    ${target}
    PROPERTIES ${language}_STANDARD ${standard} ${language}_EXTENSIONS ${extensions}
  )
endfunction()

function(_opbuilder_add_definitions target _definitions)
  foreach(definition IN LISTS ${_definitions})
    string(REGEX REPLACE "^-D" "" definition "${definition}")
    if(definition MATCHES "^-U")
      target_compile_options(${target} PRIVATE "${definition}")
    elseif(definition MATCHES "\\$<" OR NOT definition MATCHES "[;,$`\\\\#(]")
      target_compile_definitions(${target} PRIVATE "${definition}")
    else()
      # CMake drops or mangles these as definitions, and nvcc needs its own quoting.
      string(REPLACE ";" "\\;" option "-D${definition}")
      foreach(language IN ITEMS C CXX CUDA)
        _opbuilder_add_options(${target} ${language} option)
      endforeach()
    endif()
  endforeach()
endfunction()

# Optimises when there is no build type, unless the user has chosen a level.
function(_opbuilder_add_default_optimisation target language options)
  # The -O2 of conda's activation script is nobody's choice.
  string(REGEX REPLACE "(-ftree-vectorize.*) -O2" "\\1" flags "${CMAKE_${language}_FLAGS}")
  _opbuilder_system_fact(flag optimise)
  if(language STREQUAL "CUDA")
    set(flag -O3)
  endif()
  if(NOT " ${flags};${options}" MATCHES "[ ;](-O|/O[12dx])")
    target_compile_options(
      ${target}
      BEFORE
      PRIVATE "$<$<AND:$<CONFIG:>,$<COMPILE_LANGUAGE:${language}>>:${flag}>"
    )
  endif()
endfunction()

function(_opbuilder_raise_standard target language)
  _opbuilder_load_only(torch cxx_standard version)
  _opbuilder_get(standard TARGET ${target} PROPERTY ${language}_STANDARD)
  if(standard LESS torch_cxx_standard OR standard EQUAL 98)
    _opbuilder_note(STATUS
      "${target}: raised C++${standard} to C++${torch_cxx_standard}, which torch ${torch_version} needs"
    )
    set_target_properties(${target} PROPERTIES ${language}_STANDARD ${torch_cxx_standard})
  endif()

  # CMake does not see a -std among flags, and adds none of its own if the default would do.
  _opbuilder_get(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  _opbuilder_target_variable(flags ${target} CMAKE_${language}_FLAGS)
  if("${flags} ${options}" MATCHES ".*-std=(c|gnu)\\+\\+([0-9][0-9])")
    if(CMAKE_MATCH_2 LESS torch_cxx_standard OR CMAKE_MATCH_2 EQUAL 98)
      set(raised "raised C++${CMAKE_MATCH_2} to C++${torch_cxx_standard}")
      _opbuilder_note(STATUS "${target}: ${raised}, which torch ${torch_version} needs")
      set(flag -std=c++${torch_cxx_standard})
      target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:${language}>:${flag}>")
    endif()
  endif()
endfunction()

function(_opbuilder_check_abi_flag target)
  _opbuilder_load_only(torch cxx11_abi version)
  _opbuilder_get(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  _opbuilder_get(definitions TARGET ${target} PROPERTY COMPILE_DEFINITIONS)
  _opbuilder_target_variable(flags ${target} CMAKE_CXX_FLAGS)
  get_target_property(directory ${target} BINARY_DIR)
  get_directory_property(inherited DIRECTORY "${directory}" COMPILE_DEFINITIONS)
  math(EXPR other "1 - ${torch_cxx11_abi}")
  if("${options} ${definitions} ${inherited} ${flags}" MATCHES "_GLIBCXX_USE_CXX11_ABI=${other}")
    _opbuilder_refuse("${target} is compiled with ${CMAKE_MATCH_0}, but torch ${torch_version} was built with ${torch_cxx11_abi}."
      FIX "remove that definition"
    )
  endif()
endfunction()
