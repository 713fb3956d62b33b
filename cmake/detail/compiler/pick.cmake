# Picks a compiler from a list of candidates, for the role "cxx" or "host".
# The winner fills the group of that name: path, id, version, label, origin, fallback and nvcc_flags.
include_guard(GLOBAL)

# Tries the candidates that can serve only with a warning. Reads the caller's row<N>_* variables,
# and sets its `winner` and `nvcc_flags`, and the verdicts of those that fail.
function(_opbuilder_try_fallbacks count)
  _opbuilder_load(toolkit)
  _opbuilder_setting(allowed OPBUILDER_ALLOW_UNSUPPORTED_COMPILER ON)
  _opbuilder_compiler_rules(need fix host)
  set(order "")
  foreach(at RANGE 1 ${count})
    if(row${at}_fallback STREQUAL "no-pybind11")
      list(APPEND order "0:${at}")
    elseif(row${at}_fallback STREQUAL "unsupported" AND allowed)
      # The oldest is the nearest to what nvcc was tested with.
      list(APPEND order "${row${at}_version}:${at}")
    endif()
  endforeach()
  list(SORT order COMPARE NATURAL)
  list(TRANSFORM order REPLACE ".*:" "")

  set(tried "")
  foreach(at IN LISTS order)
    if(row${at}_kind IN_LIST tried)
      continue()
    endif()
    list(APPEND tried "${row${at}_kind}")
    set(compiler "${row${at}_label} (${row${at}_path})")
    if(row${at}_fallback STREQUAL "unsupported")
      set(flags -allow-unsupported-compiler)
      _opbuilder_trial_nvcc(error "${row${at}_path}" TENSOR ${flags})
      set(
        warning
        "no host compiler fits ${need}.\nUsing ${compiler} with ${flags}, untested by NVIDIA."
      )
    else()
      set(flags "")
      _opbuilder_trial_nvcc(error "${row${at}_path}" BASIC)
      set(
        warning
        "nvcc ${toolkit_version} with ${compiler} cannot compile torch's pybind11.
In .cu files, include <ATen/ATen.h> in place of <torch/extension.h>."
      )
      math(EXPR older "${row${at}_major} - 1")
      _opbuilder_conda_create(fix gcc${older} -c conda-forge gxx=${older})
    endif()
    if(error STREQUAL "")
      _opbuilder_note(WARNING "${warning}\nFix: ${fix}")
      set(winner ${at} PARENT_SCOPE)
      set(nvcc_flags "${flags}" PARENT_SCOPE)
      return()
    endif()
    set(row${at}_verdict "${row${at}_verdict}, and fails anyway: ${error}" PARENT_SCOPE)
  endforeach()
endfunction()

# Takes the first of <candidates> (pairs <origin> <command>) that fits <role>, and sets <out_rows>.
# Sets <out_found>, and fills the role's group when it is true.
function(_opbuilder_pick_compiler out_found out_rows role candidates)
  set(count 0)
  set(winner "")
  set(nvcc_flags "")
  set(seen "")
  set(failed_kinds "")
  while(NOT candidates STREQUAL "" AND (winner STREQUAL "" OR count LESS _OPBUILDER_SURVEY))
    list(POP_FRONT candidates origin command)
    _opbuilder_try_compiler()
    if(verdict STREQUAL "skip")
      continue()
    endif()
    math(EXPR count "${count} + 1")
    string(REGEX MATCH "^[0-9]+" row${count}_major "${cc_version}")
    foreach(
      field
      IN
      ITEMS origin path verdict fallback kind cc_id cc_version cc_label
    )
      string(REPLACE cc_ "" name ${field})
      set(row${count}_${name} "${${field}}")
    endforeach()
    if(verdict STREQUAL "")
      set(winner ${count})
    endif()
  endwhile()
  if(winner STREQUAL "" AND role STREQUAL "host" AND count GREATER 0)
    _opbuilder_try_fallbacks(${count})
  endif()

  set(rows "")
  foreach(at RANGE ${count})
    if(at EQUAL 0)
      continue()
    elseif(at EQUAL winner)
      set(row${at}_verdict "")
    elseif(
      winner
      AND
        "${row${at}_origin}|${row${at}_verdict}"
          MATCHES
          "^(CXX|CUDA|HIP|NVCC|the C\\+\\+)|\\|not run"
    )
      string(STRIP "${row${at}_path} ${row${at}_label}" what)
      _opbuilder_note(STATUS "passing over ${row${at}_origin} (${what}): ${row${at}_verdict}")
    endif()
    _opbuilder_add_candidate(
      rows
      "${row${at}_path}"
      "${row${at}_label}"
      "${row${at}_origin}"
      "${row${at}_verdict}"
    )
  endforeach()

  set(${out_rows} "${rows}" PARENT_SCOPE)
  set(${out_found} "${winner}" PARENT_SCOPE)
  set(json "{\"candidates\":[${rows}]}")
  if(winner)
    foreach(
      field
      IN
      ITEMS path id version label origin fallback
    )
      set(${role}_${field} "${row${winner}_${field}}")
    endforeach()
    set(${role}_nvcc_flags "${nvcc_flags}")
    _opbuilder_save(
      ${role}
      path
      id
      version
      label
      origin
      fallback
      nvcc_flags
    )
    _opbuilder_depend_on("${${role}_path}")
    _opbuilder_json_object(
      json
      "path=${${role}_path}"
      "id=${${role}_id}"
      "version=${${role}_version}"
      "found_through=${${role}_origin}"
      "nvcc_flags:LIST=${nvcc_flags}"
      "candidates:JSON=[${rows}]"
    )
  endif()
  _opbuilder_record_section(${role}_compiler "${json}")
endfunction()
