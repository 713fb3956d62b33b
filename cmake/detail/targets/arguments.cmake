# Parses and checks the arguments of the public target functions.
_opbuilder_include(explain/report)

# Parses the calling function's arguments after the first <skip> into arg_*.
macro(
  _opbuilder_parse_arguments
  caller
  skip
  switches
  values
  lists
)
  cmake_parse_arguments(PARSE_ARGV ${skip} arg "${switches}" "${values}" "${lists}")
  _opbuilder_check_arguments("${caller}" "${switches}" "${values}" "${lists}")
endmacro()

# The same, with the keywords that extensions and libraries share.
macro(_opbuilder_parse_target_arguments caller skip switches values)
  _opbuilder_parse_arguments("${caller}" ${skip}
    "SEPARABLE_COMPILATION;WITH_CUDA;WITH_SYCL;NO_OPENMP;${switches}"
    "DESTINATION;TORCH_STABLE_ABI;${values}"
    "SOURCES;LIBRARIES;INCLUDE_DIRECTORIES;DEFINITIONS;CXX_OPTIONS;CUDA_OPTIONS;CUDA_ARCHITECTURES;SYCL_OPTIONS"
  )
endmacro()

function(_opbuilder_check_arguments caller switches values lists)
  set(unknown "${arg_UNPARSED_ARGUMENTS}")
  # A misspelt keyword lands among the values of the list before it.
  foreach(keyword IN LISTS lists)
    set(previous "")
    foreach(item IN LISTS arg_${keyword})
      if(keyword STREQUAL "DEFINITIONS")
        # Here only what follows gives it away.
        if(NOT item MATCHES "^(-[DU])?[A-Za-z_][A-Za-z0-9_]*(=|\\(|$)|^\\$<")
          list(APPEND unknown ${previous} "${item}")
        endif()
      elseif(keyword STREQUAL "LIBRARIES")
        if(item MATCHES "^[A-Z]+(_[A-Z]+)+$" AND NOT TARGET ${item})
          list(APPEND unknown "${item}")
        endif()
      elseif(
        item MATCHES "^[A-Z][A-Z_]+$"
        AND NOT keyword STREQUAL "ISAS"
        AND NOT previous MATCHES "^-[DU]$"
        AND NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${item}"
      )
        list(APPEND unknown "${item}")
      endif()
      set(previous "${item}")
    endforeach()
  endforeach()

  if(NOT unknown STREQUAL "")
    list(GET unknown 0 word)
    set(keywords ${lists} ${values} ${switches})
    list(JOIN keywords " " keywords)
    _opbuilder_refuse("${caller}: unknown keyword or stray argument '${word}'."
      FIX "use one of ${keywords}"
    )
  endif()
  foreach(keyword IN LISTS arg_KEYWORDS_MISSING_VALUES)
    if(keyword IN_LIST values)
      _opbuilder_refuse("${caller}: ${keyword} has no value." FIX "give it one, or leave it out")
    endif()
  endforeach()
  # Beside kernels such a switch adds nothing, so it was probably meant as one of the definitions.
  set(switches WITH_CUDA WITH_SYCL)
  set(suffixes cu sycl)
  foreach(switch suffix IN ZIP_LISTS switches suffixes)
    set(redundant FALSE)
    if(arg_DEFINITIONS AND arg_SOURCES MATCHES "\\.${suffix}(;|$)")
      set(redundant TRUE)
    endif()
    if(arg_${switch} AND (redundant OR "DEFINITIONS" IN_LIST arg_KEYWORDS_MISSING_VALUES))
      _opbuilder_note(WARNING
        "${caller}: ${switch} is a keyword. For a macro of that name, write -D${switch}."
      )
    endif()
  endforeach()
  if("${arg_SOURCES}" STREQUAL "")
    _opbuilder_refuse("${caller}: no source files were given." FIX "list them after SOURCES")
  endif()
endfunction()

function(_opbuilder_check_module_name caller name)
  set(identifier "[A-Za-z_][A-Za-z0-9_]*")
  if(NOT name MATCHES "^${identifier}(\\.${identifier})*$")
    string(MAKE_C_IDENTIFIER "${name}" example)
    _opbuilder_refuse(
      "${caller}: Python cannot import a module named '${name}'. Each part must be an identifier."
      FIX "give a name such as MODULE_NAME ${example}"
    )
  endif()
endfunction()

function(_opbuilder_require_our_target caller target)
  set(ours FALSE)
  if(TARGET "${target}")
    get_target_property(ours ${target} _OPBUILDER_TARGET)
  endif()
  if(NOT ours)
    _opbuilder_refuse("${caller}: '${target}' is not a target that OpBuilder made."
      FIX "make it first, with add_torch_extension() or add_torch_library()"
    )
  endif()
endfunction()
