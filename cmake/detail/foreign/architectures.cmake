# Carries the chosen architectures into builds that know nothing of us.
_opbuilder_include(base/files base/state base/text probe/architectures targets/added_architectures
  targets/properties
)

# The chosen architectures for TORCH_CUDA_ARCH_LIST. One that torch's table lacks gets the nearest
# that it has, and is itself added as nvcc is called.
function(_opbuilder_torch_arch_list out)
  _opbuilder_load(archs)
  _opbuilder_load_only(torch root)
  set(accepted "")
  if(EXISTS "${torch_root}/utils/cpp_extension.py")
    file(READ "${torch_root}/utils/cpp_extension.py" text)
    string(REGEX MATCH "supported_arches = \\[[^]]*" table "${text}")
    string(REGEX MATCHALL "[0-9]+\\.[0-9][af]?" accepted "${table}")
    list(SORT accepted COMPARE NATURAL)
  endif()

  _opbuilder_torch_architectures(chosen ${archs_pairs})
  set(items "")
  foreach(item IN LISTS chosen)
    string(REGEX MATCH "^(([0-9.]+)([af]?))" name "${item}")
    set(number ${CMAKE_MATCH_2})
    if(name IN_LIST accepted OR (accepted STREQUAL "" AND NOT CMAKE_MATCH_3 STREQUAL "f"))
      list(APPEND items ${item})
    elseif(CMAKE_MATCH_3 STREQUAL "f" AND (accepted STREQUAL "" OR "${number}a" IN_LIST accepted))
      # The plain one would lack the family's features, and nvcc refuses the two together.
      list(APPEND items ${number}a)
    else()
      set(nearest "")
      foreach(other IN LISTS accepted)
        if(nearest STREQUAL "" OR (other MATCHES "[0-9]$" AND other VERSION_LESS_EQUAL number))
          set(nearest ${other})
        endif()
      endforeach()
      list(APPEND items ${nearest})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES items)
  set(${out} "${items}" PARENT_SCOPE)
endfunction()

# The default architectures, and those of `opbuilder run`.
function(_opbuilder_foreign_architectures out out_origin)
  _opbuilder_load(archs)
  _opbuilder_join_runs_architectures(archs_pairs archs_origin)
  set(${out} "${archs_pairs}" PARENT_SCOPE)
  set(${out_origin} "${archs_origin}" PARENT_SCOPE)
endfunction()

# An nvcc for FindCUDA, whose commands take no launcher.
function(_opbuilder_nvcc_for_find_cuda out)
  _opbuilder_load_only(toolkit nvcc)
  set(${out} "${toolkit_nvcc}" PARENT_SCOPE)
  _opbuilder_can_add_architectures(possible)
  if(NOT possible)
    return()
  endif()
  _opbuilder_foreign_architectures(pairs origin)
  _opbuilder_adding_arguments(arguments "${pairs}" "${origin}")
  _opbuilder_detail_file(script launchers/add_architectures.sh)
  _opbuilder_shell_join(command /bin/sh "${script}" ${arguments} "${toolkit_nvcc}")
  # Another path is what makes FindCUDA rebuild.
  string(MD5 id "${command}")
  _opbuilder_work_dir(work)
  set(path "${work}/nvcc-${id}/nvcc")
  if(NOT EXISTS "${path}")
    file(WRITE "${path}" "#!/bin/sh\nexec ${command} \"$@\"\n")
    file(
      CHMOD "${path}"
      PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
    )
  endif()
  set(${out} "${path}" PARENT_SCOPE)
endfunction()

# At the end of a run under the toolchain file, when the project has set what launchers it likes.
function(_opbuilder_add_foreign_architectures)
  _opbuilder_can_add_architectures(possible)
  # In a project that uses OpBuilder, only those that an extension links are our concern.
  if(NOT possible OR (TARGET OpBuilder::Torch AND NOT _OPBUILDER_RUN_PYTHON))
    return()
  endif()
  _opbuilder_foreign_architectures(pairs origin)
  _opbuilder_targets_below(targets "${CMAKE_SOURCE_DIR}")
  _opbuilder_add_to_ordinary_targets("${targets}" "${pairs}" "${origin}")
endfunction()
