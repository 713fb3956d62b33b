# Chooses GPU architectures, and checks them against what the chosen nvcc knows.
include_guard(GLOBAL)

# The numbers that nvcc accepts after sm_, lowest first. Only its help lists those with a suffix.
function(_opbuilder_nvcc_architectures out)
  _opbuilder_load(toolkit nvcc)
  if(NOT nvcc_known)
    _opbuilder_run(list 20 "${toolkit_nvcc}" --list-gpu-arch)
    string(REGEX MATCHALL "compute_[0-9]+" plain "${list_output}")
    _opbuilder_run(help 20 "${toolkit_nvcc}" --help)
    string(REGEX MATCHALL "'sm_[0-9]+[af]'" suffixed "${help_output}")
    set(nvcc_architectures ${plain} ${suffixed})
    list(TRANSFORM nvcc_architectures REPLACE "'|sm_|compute_" "")
    list(REMOVE_DUPLICATES nvcc_architectures)
    list(SORT nvcc_architectures COMPARE NATURAL)
    _opbuilder_save(nvcc architectures)
  endif()
  set(${out} "${nvcc_architectures}" PARENT_SCOPE)
endfunction()

# The compute capabilities of the visible GPUs, such as 90. Never cached: nodes share a home.
function(_opbuilder_visible_gpus out)
  _opbuilder_load(toolkit gpus)
  if(NOT gpus_known)
    set(gpus_found "")
    _opbuilder_env(visible CUDA_VISIBLE_DEVICES)
    if(NOT (DEFINED ENV{CUDA_VISIBLE_DEVICES} AND visible MATCHES "^(-1)?$"))
      # This one asks the driver, and so sees what CUDA_VISIBLE_DEVICES lets a program see.
      _opbuilder_run(query 30 "${toolkit_root}/bin/__nvcc_device_query")
      _opbuilder_locate_program(smi nvidia-smi)
      if(NOT query_status STREQUAL "0" AND NOT smi STREQUAL "")
        _opbuilder_run(query 30 "${smi}" --query-gpu=compute_cap --format=csv,noheader)
      endif()
      if(query_status STREQUAL "0" AND query_output MATCHES "^[0-9., \r\n]+$")
        string(REPLACE "." "" query_output "${query_output}")
        string(REGEX MATCHALL "[0-9]+" gpus_found "${query_output}")
        list(REMOVE_DUPLICATES gpus_found)
        list(SORT gpus_found COMPARE NATURAL)
      endif()
    endif()
    _opbuilder_save(gpus found)
  endif()
  set(${out} "${gpus_found}" PARENT_SCOPE)
endfunction()

# Machine code for each visible GPU and PTX for the newest. One that nvcc does not know gets the
# nearest older PTX. Sets <out> to "" when there is no usable GPU.
function(_opbuilder_native_architectures out)
  _opbuilder_load(toolkit)
  _opbuilder_visible_gpus(gpus)
  _opbuilder_nvcc_architectures(known)
  list(FILTER known EXCLUDE REGEX "[af]$")
  set(pairs "")
  set(newest "")
  foreach(gpu IN LISTS gpus)
    set(nearest "")
    foreach(number IN LISTS known)
      if(number LESS_EQUAL gpu)
        set(nearest ${number})
      endif()
    endforeach()
    if(nearest STREQUAL "")
      _opbuilder_note(WARNING "the GPU with sm_${gpu} is too old for nvcc ${toolkit_version}.")
      continue()
    elseif(nearest EQUAL gpu)
      list(APPEND pairs ${gpu}/sm_${gpu})
    else()
      _opbuilder_note(
        STATUS
        "nvcc ${toolkit_version} does not know the GPU's sm_${gpu}, so it gets PTX for ${nearest}"
      )
      list(APPEND pairs ${nearest}/compute_${nearest})
    endif()
    set(newest ${nearest}/compute_${nearest})
  endforeach()
  list(APPEND pairs ${newest})
  list(REMOVE_DUPLICATES pairs)
  set(${out} "${pairs}" PARENT_SCOPE)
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
    _opbuilder_named_architectures(members "${name}")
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

# Parses what the user wrote in <origin> into pairs, or sets <out_problem>.
function(_opbuilder_parse_architectures out out_problem text origin)
  _opbuilder_load(toolkit)
  _opbuilder_nvcc_architectures(known)
  string(REGEX MATCHALL "[^ \t\r\n;,\"']+" items "${text}")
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
        "nvcc ${toolkit_version} cannot compile for the architecture '${item}' in ${origin}"
      )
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
nvcc ${toolkit_version} knows ${known}.
They may be written as 8.6, 8.6+PTX, 86, 86-real, 86-virtual, sm_86, Ampere, native, all or all-major.
Fix: set ${origin} to some of those"
      PARENT_SCOPE
    )
  endif()
  list(REMOVE_DUPLICATES pairs)
  set(${out} "${pairs}" PARENT_SCOPE)
endfunction()

# The user's CMAKE_CUDA_ARCHITECTURES, or "" where it holds only a default.
function(_opbuilder_user_architectures out)
  _opbuilder_load(toolkit host)
  _opbuilder_read_choice(value ours CMAKE_CUDA_ARCHITECTURES)
  get_property(help CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
  _opbuilder_env(from_environment CUDAARCHS)
  if(
    help STREQUAL "CUDA architectures"
    AND value STREQUAL "$CACHE{CMAKE_CUDA_ARCHITECTURES}"
    AND NOT value STREQUAL from_environment
  )
    # The project enabled CUDA itself, and CMake may have cached nvcc's default.
    _opbuilder_run(
      dry
      20
      "${toolkit_nvcc}"
      "-ccbin=${host_path}"
      --dryrun
      -x
      cu
      -c
      empty
    )
    if(dry_output MATCHES "-arch compute_${value} ")
      set(value "")
    endif()
  endif()
  # find_package(Torch) sets it to OFF.
  if(NOT value)
    set(value "")
  endif()
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

# An environment variable's value, else its value on an earlier run: the build tool reruns CMake
# from whatever shell it is in.
function(_opbuilder_remembered_env out name)
  _opbuilder_env(value ${name})
  if(value STREQUAL "")
    set(value "$CACHE{_OPBUILDER_SAW_${name}}")
  endif()
  set(_OPBUILDER_SAW_${name} "${value}" CACHE INTERNAL "")
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

# The architectures of a target in the calling scope that names none: sets <out> to pairs and
# <out_origin> to where they came from, or <out_problem>.
function(_opbuilder_default_architectures out out_origin out_problem)
  set(origin CMAKE_CUDA_ARCHITECTURES)
  _opbuilder_user_architectures(text)
  if(text STREQUAL "")
    set(origin CUDAARCHS)
    _opbuilder_remembered_env(text CUDAARCHS)
  endif()
  if(text STREQUAL "")
    set(origin TORCH_CUDA_ARCH_LIST)
    _opbuilder_remembered_env(text TORCH_CUDA_ARCH_LIST)
    if(NOT "${TORCH_CUDA_ARCH_LIST}" STREQUAL "")
      set(text "${TORCH_CUDA_ARCH_LIST}")
    endif()
  endif()

  set(problem "")
  if(NOT text STREQUAL "")
    _opbuilder_parse_architectures(pairs problem "${text}" ${origin})
  else()
    set(origin "the visible GPUs")
    _opbuilder_native_architectures(pairs)
    if(pairs STREQUAL "")
      set(origin "torch's list")
      _opbuilder_expand_architecture_word(pairs common)
    endif()
  endif()
  set(${out} "${pairs}" PARENT_SCOPE)
  set(${out_origin} "${origin}" PARENT_SCOPE)
  set(${out_problem} "${problem}" PARENT_SCOPE)
endfunction()
