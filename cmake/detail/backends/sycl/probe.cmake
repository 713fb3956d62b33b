# Facts about torch's SYCL runtime, an icpx, and ocloc, which compiles for named GPUs.
_opbuilder_include(base/cache base/files base/inputs base/run base/state base/struct base/text
  base/trust probe/linking probe/torch
)

# A struct of the SYCL headers under <root>: their `include` folder, the `major` of the libsycl that
# they are for, and the `date` of their release. All are "" if there are none.
function(_opbuilder_sycl_headers out root)
  set(include "${root}/include")
  set(file "${include}/sycl/version.hpp")
  _opbuilder_read_match(major "${file}" "define __LIBSYCL_MAJOR_VERSION +([0-9]+)" "")
  _opbuilder_read_match(date "${file}" "define __SYCL_COMPILER_VERSION +([0-9]+)" "")
  if(major STREQUAL "")
    set(include "")
  endif()
  _opbuilder_struct(${out} include major date)
  return(PROPAGATE ${out})
endfunction()

# Sets runtime_library to the libsycl that torch loads, and runtime_major, runtime_root and
# runtime_release, which is that of the oneAPI that built torch. Where it came with headers, as in
# Intel's wheel, also runtime_include and runtime_date.
function(_opbuilder_load_sycl_runtime)
  _opbuilder_load_only(torch libraries)
  _opbuilder_torch_runtime(release)
  set(runtime "&library=&major=&root=&include=&date=&release=${release}")
  if(";${torch_libraries};" MATCHES ";(([^;]*)/[^/;]+/libsycl\\.so\\.([0-9]+)[.0-9]*);")
    set(library "${CMAKE_MATCH_1}")
    set(root "${CMAKE_MATCH_2}")
    set(major ${CMAKE_MATCH_3})
    _opbuilder_sycl_headers(headers "${root}")
    if(NOT headers MATCHES "&major=${major}&")
      set(headers "")
    endif()
    _opbuilder_struct(runtime "${runtime}" "${headers}" library root major)
  endif()
  _opbuilder_unpack(runtime "${runtime}")
  _opbuilder_keys(names "${runtime}")
  list(TRANSFORM names PREPEND runtime_)
  return(PROPAGATE ${names})
endfunction()

# A struct of the `version` and `label` of <icpx> with the fields of its headers, or of a `verdict`.
function(_opbuilder_inspect_icpx out icpx)
  set(pattern "DPC\\+\\+/C\\+\\+ Compiler ([0-9]+\\.[0-9.]+.*\nInstalledDir: [^\n]*)")
  _opbuilder_cached_answer(answer "${icpx}" "${pattern}" --version)
  if(NOT answer MATCHES "^([0-9.]+).*\nInstalledDir: (.*)$")
    _opbuilder_ask_once(asked "${icpx}" --version)
    _opbuilder_first_error(error "${asked_output}")
    if(asked_status STREQUAL "0")
      _opbuilder_struct(${out} verdict=not_icpx)
    else()
      _opbuilder_struct(${out} verdict=does_not_run "status=${asked_status}" error)
    endif()
    return(PROPAGATE ${out})
  endif()
  set(version ${CMAKE_MATCH_1})
  # By its own account, since what was found may be a link or a wrapper.
  string(REGEX REPLACE "/bin(/compiler|-llvm)?$" "" root "${CMAKE_MATCH_2}")
  _opbuilder_sycl_headers(headers "${root}")
  _opbuilder_struct(${out} id=IntelLLVM version "label=icpx ${version}" root "${headers}")
  return(PROPAGATE ${out})
endfunction()

# The flags that show icpx the C and C++ libraries of <host>. By itself it takes those of the g++ on
# PATH, and a kernel's arguments could then be laid out in two ways.
function(_opbuilder_sycl_host_library_flags out host)
  set(pattern "<\\.\\.\\.>[^\n]*((\n [^\n]*)*)")
  _opbuilder_cached_answer(listed "${host}" "${pattern}" -E -v -x c++ empty)
  string(REGEX MATCHALL "/[^\n]*/c\\+\\+[^\n]*" flags "${listed}")
  list(TRANSFORM flags PREPEND -stdlib++-isystem)
  _opbuilder_cached_answer(sysroot "${host}" "^(/[^\n]*)" -print-sysroot)
  if(NOT sysroot STREQUAL "")
    list(APPEND flags "--sysroot=${sysroot}")
  endif()
  set(${out} "${flags}" PARENT_SCOPE)
endfunction()

# The words before a command of the C++ compiler <cxx>, so that a SYCL source in it goes to the
# chosen icpx and <host>.
function(_opbuilder_sycl_launcher out host cxx)
  _opbuilder_load_only(python executable)
  _opbuilder_load_only(sycl path)
  _opbuilder_runtime_command(script sycl.compile)
  set(${out} "${python_executable};-ISB;${script};${sycl_path};${host};${cxx}" PARENT_SCOPE)
endfunction()

# The flags that mark a source as SYCL for that launcher. They change with either compiler.
function(_opbuilder_sycl_source_flags out host)
  _opbuilder_load_only(sycl path)
  _opbuilder_stamp(stamp "${sycl_path}" "${host}")
  _opbuilder_short_hash(stamp "${stamp}")
  _opbuilder_sycl_host_library_flags(libraries "${host}")
  set(${out} -D_OPBUILDER_SYCL=0x${stamp} -fsycl -sycl-std=2020 ${libraries} PARENT_SCOPE)
endfunction()

# It comes with the GPU's driver, and not with icpx. Sets <out> to "" if there is none.
function(_opbuilder_find_ocloc out icpx_root)
  _opbuilder_load_only(python prefixes)
  list(TRANSFORM python_prefixes APPEND /bin)
  _opbuilder_path_folders(path)
  _opbuilder_system_glob(system /usr/local/bin /usr/bin)
  set(${out} "" PARENT_SCOPE)
  # The build tool reruns CMake from whatever shell it is in.
  string(REGEX REPLACE "/ocloc$" "" earlier "$CACHE{_OPBUILDER_OCLOC}")
  foreach(folder IN LISTS path earlier python_prefixes system ITEMS "${icpx_root}/bin")
    _opbuilder_depend_on("${folder}/ocloc")
    _opbuilder_is_ignored(ignored "${folder}")
    if(EXISTS "${folder}/ocloc" AND NOT ignored)
      _opbuilder_distrust(distrust "${folder}/ocloc")
      if(distrust STREQUAL "")
        set(${out} "${folder}/ocloc" PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
endfunction()

# Sets <out> to why the chosen icpx and ocloc do not compile for <name>, or to "". Only a trial
# tells, since an old ocloc may know the name and not the options that icpx adds for it.
function(_opbuilder_ocloc_refusal out name)
  _opbuilder_load_only(sycl path ocloc)
  set(${out} "" PARENT_SCOPE)
  set(key "${sycl_path}|${sycl_ocloc}|${name}")
  _opbuilder_cache_read(known ocloc "${key}")
  if(NOT known STREQUAL "")
    return()
  endif()
  _opbuilder_work_dir(work)
  file(WRITE "${work}/ocloc/empty.cpp" "")
  cmake_path(GET sycl_ocloc PARENT_PATH folder)
  _opbuilder_struct(variables "PATH=${folder}:$ENV{PATH}" "TMPDIR=${work}/ocloc")
  _opbuilder_env_command(env "${variables}")
  _opbuilder_work(tried ${env} "${sycl_path}" -fsycl -fsycl-link -fsycl-targets=spir64_gen -Xs
    "-device ${name}" ocloc/empty.cpp -o ocloc/empty.o
  )
  file(REMOVE_RECURSE "${work}/ocloc")
  if(tried_status STREQUAL "0")
    _opbuilder_cache_write(ocloc "${key}" known "${sycl_path}" "${sycl_ocloc}")
  else()
    # What icpx then says of it has no reason.
    string(REGEX MATCH "[^\n]+" error "${tried_output}\n(${tried_status})")
    _opbuilder_one_line(${out} "${error}")
    return(PROPAGATE ${out})
  endif()
endfunction()
