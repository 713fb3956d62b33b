# The words for each origin and verdict, and for the problems and notes that need only their fields.
# In them, @name@ stands for a field. The others are functions named _opbuilder_explain_<code>.
_opbuilder_include(base/struct)

function(_opbuilder_wording code text)
  set_property(GLOBAL PROPERTY _opbuilder_wording.${code} "${text}")
endfunction()

function(_opbuilder_words out code struct)
  get_property(template GLOBAL PROPERTY _opbuilder_wording.${code})
  if(NOT DEFINED template)
    message(FATAL_ERROR "OpBuilder: there is no wording for '${code}'.")
  endif()
  _opbuilder_unpack(field "${struct}")
  string(REGEX REPLACE "@([a-z_]+)@" "@field_\\1@" template "${template}")
  string(CONFIGURE "${template}" text @ONLY)
  string(STRIP "${text}" ${out})
  return(PROPAGATE ${out})
endfunction()

function(_opbuilder_origin_words out origin)
  if(_opbuilder_subcommand STREQUAL "run")
    # Its options became these variables.
    string(REGEX REPLACE ":CMAKE_(CUDA_HOST|CXX)_COMPILER$" ":--host-compiler" origin "${origin}")
    string(REGEX REPLACE ":CMAKE_CUDA_ARCHITECTURES$" ":--arch" origin "${origin}")
  endif()
  if(origin MATCHES "^environments:(.*)")
    set(${out} "the environment's ${CMAKE_MATCH_1}")
  elseif(origin MATCHES "^$|:(.*)")
    set(${out} "${CMAKE_MATCH_1}")
  else()
    _opbuilder_words(${out} from_${origin} "")
  endif()
  return(PROPAGATE ${out})
endfunction()

# Origins.
_opbuilder_wording(from_earlier "an earlier run")
_opbuilder_wording(from_path "PATH")
_opbuilder_wording(from_beside_cmake "beside cmake")
_opbuilder_wording(from_outside "outside the isolated build")
_opbuilder_wording(from_own "the environment")
_opbuilder_wording(from_peer "a neighbouring conda environment")
_opbuilder_wording(from_listed "conda's list of environments")
_opbuilder_wording(from_system "the system")
_opbuilder_wording(from_provisioned "opbuilder provision")
_opbuilder_wording(from_sdk "the SDK")
_opbuilder_wording(from_cxx "the C++ compiler")
_opbuilder_wording(from_nvcc_default "nvcc's default")
_opbuilder_wording(from_gpus "the visible GPUs")
_opbuilder_wording(from_torch "torch's list")

# Verdicts on any candidate.
_opbuilder_wording(absent "does not exist")
_opbuilder_wording(link_loop "is a loop of symbolic links")
_opbuilder_wording(unreadable "cannot be read")
_opbuilder_wording(open "not run, since any user can write to @part@")
_opbuilder_wording(strange "not run, since any user could have made @part@")
_opbuilder_wording(later "fits too, but comes later")
_opbuilder_wording(worse "@release@ fits better")

# On an interpreter.
_opbuilder_wording(not_python "is not a working Python 3.10 or later: @error@")
_opbuilder_wording(has_no_torch "has no torch")

# On a toolkit or an SDK.
_opbuilder_wording(holds_nothing "holds no @what@")
_opbuilder_wording(other_major "torch was built with @wanted@")
_opbuilder_wording(other_version "not the requested version @version@")
_opbuilder_wording(other_headers "nvcc is @version@, but its headers are @headers@")
_opbuilder_wording(other_part "nvcc is @version@, but @part@ is @part_version@")
_opbuilder_wording(not_nvcc "@nvcc@ is not NVIDIA's nvcc")
_opbuilder_wording(broken_nvcc "@nvcc@ does not run (@status@)")
_opbuilder_wording(for_windows "is for Windows")
_opbuilder_wording(no_cross_runtime "has no runtime for @machine@, in targets/@target@")
_opbuilder_wording(no_host_fits "no host compiler fits it")
_opbuilder_wording(lacks "lacks @lacking@")

# On a compiler.
_opbuilder_wording(does_not_run "does not run (@status@) @error@")
_opbuilder_wording(no_version "does not tell its version (@status@) @error@")
_opbuilder_wording(not_gcc_or_clang "is neither GCC nor Clang")
_opbuilder_wording(not_msvc "is neither MSVC nor clang-cl, so it cannot link torch on Windows")
_opbuilder_wording(not_clang "is not Clang")
_opbuilder_wording(nvcc_needs_msvc "on Windows nvcc takes only MSVC")
_opbuilder_wording(other_machine "compiles for @machine@")
_opbuilder_wording(new_glibc "its glibc 2.@glibc_minor@ is newer than this system's @system@")
_opbuilder_wording(new_libstdcxx "needs GLIBCXX_3.4.@glibcxx@, and @library@ has 3.4.@present@")
_opbuilder_wording(uses_libcxx "uses libc++, and torch uses libstdc++")
_opbuilder_wording(old_for_torch "too old for torch")
_opbuilder_wording(old_for_nvcc "too old for nvcc")
_opbuilder_wording(new_for_nvcc "too new for nvcc")
_opbuilder_wording(not_tried "not tried, since two others of this version failed")
_opbuilder_wording(cannot_link "cannot link a program: @error@")
_opbuilder_wording(fails_with_torch "cannot build against torch: @error@")
_opbuilder_wording(fails_with_nvcc "fails with nvcc: @error@")
_opbuilder_wording(fails_with_clang "fails with @backend@: @error@")
_opbuilder_wording(unreadable_glibc
  "its glibc 2.@glibc_minor@ has headers that nvcc cannot read: @error@"
)

# Problems and notes. The wording <code>.fix is the fix of <code>.
_opbuilder_wording(bad_torch_dir "Torch_DIR is @folders@, which holds no TorchConfig.cmake.")
_opbuilder_wording(bad_torch_dir.fix
  "configure with -DTorch_DIR=<libtorch>/share/cmake/Torch, or with -UTorch_DIR"
)
_opbuilder_wording(unknown_backend "OPBUILDER_BACKEND=@asked@ is no back end.")
_opbuilder_wording(unknown_backend.fix "set it to one of @known@")
_opbuilder_wording(bad_nvcc_variables "nvcc fails with the flags in @names@: @error@")
_opbuilder_wording(bad_nvcc_variables.fix "unset @names@")
_opbuilder_wording(bad_cuda_target
  "OPBUILDER_CUDA_TARGET=@chosen@ is no CUDA target for @machine@."
)
_opbuilder_wording(bad_cuda_target.fix
  "set it to sbsa-linux for a server, or to aarch64-linux for a Jetson"
)
_opbuilder_wording(unchecked_major
  "using CUDA @version@ with a torch built for @wanted@, because of OPBUILDER_SKIP_CUDA_CHECK."
)
_opbuilder_wording(other_minor
  "CUDA @version@ is another minor version than torch's @wanted@, which usually works"
)
_opbuilder_wording(own_headers
  "using the @wheel@ headers that came with its library (@present@), since the toolkit's are newer (@declared@)"
)
_opbuilder_wording(passed_toolkit "passing over the toolkit in @root@: no host compiler fits it")
_opbuilder_wording(old_gpu "the GPU with sm_@gpu@ is too old for nvcc @version@.")
_opbuilder_wording(new_gpu
  "nvcc @version@ does not know the GPU's sm_@gpu@, so it gets PTX for @nearest@"
)
_opbuilder_wording(unknown_sanitizer "OPBUILDER_SANITIZE=@text@ names no sanitizer.")
_opbuilder_wording(unknown_sanitizer.fix "set it to ON, address or undefined")
_opbuilder_wording(no_sanitizer
  "@compiler@ has no library for the @name@ sanitizer, or its path has a blank or a colon. @found@"
)
_opbuilder_wording(no_sanitizer.fix
  "install its sanitizers, such as conda-forge's libsanitizer or compiler-rt, or use another compiler"
)
