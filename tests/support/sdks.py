"""Stand-ins for other makers' SDKs."""

import shutil
import sysconfig

import pytest

from support import mocks
from support.project import write


def rocm(root, version):
    """Its layout alone. Its Clang compiles nothing."""
    major, minor = version.split(".")
    parts = {"MAJOR": major, "MINOR": minor, "PATCH": 1}
    write(
        root / "include/hip/hip_version.h",
        "".join(f"#define HIP_VERSION_{name} {value}\n" for name, value in parts.items()),
    )
    write(root / "include/hip/hip_runtime_api.h", "")
    write(root / "amdgcn/bitcode/ocml.bc", "")
    mocks.library(root / "lib/libamdhip64.so")
    answer = "#define __clang_major__ 18\\n#define __clang_minor__ 0\\n"
    script = f"""
    #!/bin/sh
    case "$*" in
      *identify*) printf '{answer}' ;;
      *=gfx9999*) echo "clang: error: invalid target ID 'gfx9999'; format is" && exit 1 ;;
    esac
    """
    write(root / "llvm/bin/clang++", script, executable=True)
    return root


def corex(root, languages="cuda", runtime="10.2"):
    """A real Clang that takes CoreX's flags and compiles .cu files as C++, and a stub for nvcc."""
    clang = shutil.which("clang++") or pytest.skip("needs Clang")
    mocks.runtime_headers(root / "include", runtime)
    mocks.library(root / "lib64/libcudart.so", 'extern "C" int cudaGetLastError() { return 42; }')
    write(root / "bin/nvcc", "#!/bin/sh\necho release 10.2, V10.2.89", executable=True)
    script = f"""
    #!/bin/sh
    echo "$*" >>"$0.log"
    for word do
      shift
      case $previous$word in
        -x{languages.replace(" ", " | -x")}) word=c++ ;;
        --cuda-gpu-arch=ivcore[13]? | --cuda-path=* | --no-cuda-version-check) continue ;;
        --cuda-gpu-arch=*) echo "error: unsupported CUDA gpu architecture" && exit 1 ;;
      esac
      [ "$word" = -x ] && previous=-x || previous=
      set -- "$@" "$word"
    done
    exec {clang} "$@"
    """
    write(root / "bin/clang++", script, executable=True)
    return root


IXFORMER = """
#include <ATen/core/Tensor.h>
extern "C" int ixformer_ranks();
namespace ixformer_torch_ext {
at::Tensor linear_allreduce(const at::Tensor& input, const at::Tensor& weight) {
  return input.matmul(weight.t()).mul(ixformer_ranks());
}
}
"""


def ixformer(root, project):
    """CoreX's Python package: real libraries with no RPATH. `project` builds the one for torch."""
    package = root / "lib64/python3/dist-packages/ixformer"
    write(package / "__init__.py", "raise SystemExit('needs a GPU')")
    comm = mocks.library(root / "lib64/libixcomm.so", 'extern "C" int ranks() { return 1; }')
    code = 'extern "C" int ranks();\nextern "C" int ixformer_ranks() { return ranks(); }'
    core = mocks.library(package / "libixformer.so", code, str(comm))
    body = f"""
    find_package(OpBuilder REQUIRED)
    add_library(vendor MODULE vendor.cpp)
    target_link_libraries(vendor PRIVATE OpBuilder::Torch [[{core}]])
    set_property(TARGET vendor PROPERTY SKIP_BUILD_RPATH ON)
    """
    project.write(body, files={"vendor.cpp": IXFORMER}).configure().ok()
    project.build().ok()
    name = f"_ixformer_torch{sysconfig.get_config_var('EXT_SUFFIX')}"
    shutil.move(project.binary / "libvendor.so", package / name)
    shutil.rmtree(project.source)
    shutil.rmtree(project.binary)
    return root
