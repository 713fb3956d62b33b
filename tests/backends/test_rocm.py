"""ROCm: the search on mock trees, and builds with the system's real compiler and a mock torch."""

import re
from pathlib import Path

import pytest
from support import mocks, sdks
from support.jit import Jit
from support.project import ROOT, dynamic, write

BODY = """
find_package(OpBuilder REQUIRED COMPONENTS CUDA)
add_torch_extension(m SOURCES m.cpp k.cu {})
show(OpBuilder_BACKEND)
show(OpBuilder_WARP_SIZES)
"""
FILES = {
    "m.cpp": '#include "my cuda/cuda.h"\n#define VALUE name()' + mocks.MODULE,
    "my cuda/cuda.h": """
        #pragma once
        #include <cuda_runtime_api.h>
        #include <word.h>
        cudaError_t launch(float* x, cudaStream_t stream);
        const char* name();
        """,
    "include/word.h": '#define WORD "first"',
    "k.cu": """
        #include <cuda_runtime.h>
        #include "my cuda/cuda.h"
        static_assert(OPBUILDER_WARP_SIZE == 64);
        __global__ void kernel(float* x) { x[threadIdx.x] = sinf(*x); }
        cudaError_t launch(float* x, cudaStream_t stream) {
          kernel<<<1, 64, 0, stream>>>(x);
          return cudaGetLastError();
        }
        const char* name() { return WORD; }
        """,
}
ROCMINFO = """
#!/bin/sh
echo '  Name:                    AMD EPYC 7763
  Name:                    gfx1100
      Name:                    amdgcn-amd-amdhsa--gfx11-generic
  Name:                    gfx90a   '
"""


@pytest.fixture
def mock(isolated, pip, folder):
    isolated.python = mocks.other_makers_torch(pip, "2.5.1+rocm6.2", hip="6.2.41133-dd7f95766")
    isolated.env["ROCM_PATH"] = sdks.rocm(folder / "rocm-6.2", "6.2")
    return isolated.write(BODY.format(""), files=FILES)


@pytest.fixture
def real(project, pip):
    header = Path("/usr/include/hip/hip_version.h")
    if not header.exists():
        pytest.skip("needs Debian's hipcc and libamdhip64-dev")
    version = ".".join(re.findall(r"HIP_VERSION_M..OR (\d+)", header.read_text()))
    project.python = mocks.other_makers_torch(pip, "2.5.1", hip=version)
    project.env["PYTORCH_ROCM_ARCH"] = "gfx90a"
    return project


def gpu_code(binary):
    return set(re.findall(rb"hipv4-amdgcn-amd-amdhsa--(gfx\w+)", binary.read_bytes()))


def offloads(project):
    return [f.partition("=")[2] for f in project.flags("k.cu") if f.startswith("--offload-arch=")]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cuda_sources_are_hipified_outside_their_tree_and_again_after_an_edit(real, generator):
    real.generator = generator
    options = "-Xcompiler -Wall --use_fast_math -gencode arch=compute_80,code=sm_80 --threads 2"
    real.write(BODY.format(f"INCLUDE_DIRECTORIES include CUDA_OPTIONS {options}"), files=FILES)
    before = sorted(real.source.rglob("*"))
    real.configure().ok("GPU compiler")
    real.build().ok()
    real.execute("import m; print(m.value())").ok("first")
    assert gpu_code(real.module()) == {b"gfx90a"}
    assert any("amdhip64" in name for name in dynamic(real.module(), "NEEDED"))
    assert "Building" not in real.build().ok().output

    write(real.source / "include/word.h", '#define WORD "second"')
    real.build().ok()
    real.execute("import m; print(m.value())").ok("second")
    assert sorted(real.source.rglob("*")) == before
    write(real.source / "include/word.h", "\n\n// Line one\n#error on line two")
    real.build().fails("include/word.h:2:")


def test_adams_device_code_compiles(real):
    adam = ROOT / "kernels/adam"
    real.write(
        f"""
        find_package(OpBuilder REQUIRED COMPONENTS CUDA)
        add_torch_library(adam SHARED SOURCES [[{adam}/cuda/norm.cu]] [[{adam}/cuda/update.cu]]
          INCLUDE_DIRECTORIES [[{adam}]] [[{adam}/../common]]
          CUDA_OPTIONS --fmad=false --prec-div=false)
        """
    )
    real.configure("--toolchain", ROOT / "toolchains/rocm.cmake").ok()
    real.build().ok()
    assert gpu_code(real.binary / "libadam.so") == {b"gfx90a"}
    assert b"update_kernel" in (real.binary / "libadam.so").read_bytes()


def test_a_hip_file_with_device_linking(real):
    files = {
        "m.cpp": mocks.MODULE,
        "k.cu": "__device__ int one();\n__global__ void kernel(int* x) { *x = one(); }",
        "one.hip": "#include <hip/hip_runtime.h>\n__device__ int one() { return 1; }",
    }
    options = "one.hip SEPARABLE_COMPILATION CUDA_ARCHITECTURES 80 gfx1030"
    real.write(BODY.format(options), files=files).configure().ok()
    real.build().ok()
    assert gpu_code(real.module()) == {b"gfx1030"}


def test_the_jit_loader_and_doctor(real, folder):
    real.opbuilder("doctor").ok("ROCm", "gfx90a", "your extensions: CPU and ROCm")
    jit = Jit(folder, real.python)
    jit.env.update(PYTORCH_ROCM_ARCH="gfx90a")
    for name, text in FILES.items():
        write(folder / name, text)
    sources = [str(folder / "m.cpp"), str(folder / "k.cu")]
    includes = [str(folder / "include")]
    # As in torch's load, device code gets these two.
    write(folder / "k.cu", FILES["k.cu"] + "static_assert(WITH_HIP && MINE);")
    options = f"extra_include_paths={includes}, extra_cflags=['-DMINE']"
    code = f"print(opbuilder.load('m', {sources}, {options}).value())"
    jit.run(code).ok("first")
    write(folder / "include/word.h", '#define WORD "second"')
    jit.run(code).ok("second")


def test_the_sdk_of_torchs_own_release_wins(mock, pip, folder):
    mock.env["ROCM_PATH"] = sdks.rocm(folder / "rocm-5.7", "5.7")
    mock.env["ROCM_HOME"] = sdks.rocm(folder / "rocm-6.4", "6.4")
    wheel = sdks.rocm(pip.site / "_rocm_sdk_core", "6.2")
    result = mock.configure().ok("passing over ROCM_PATH", "torch was built with HIP 6.2")
    assert result.value("OpBuilder_BACKEND") == "rocm"
    assert mock.record["toolkit"]["root"] == str(wheel)
    flags = mock.flags("k.cu")
    assert flags[0] == f"{wheel}/llvm/bin/clang++"
    assert {f"--rocm-device-lib-path={wheel}/amdgcn/bitcode", "-DUSE_ROCM=1"} <= set(flags)
    assert "-D__HIP_PLATFORM_AMD__=1" in mock.flags("m.cpp")


def test_a_missing_or_unfit_sdk_is_refused(mock, pip, folder):
    old = sdks.rocm(folder / "rocm-5.7", "5.7")
    mock.configure(f"-DROCM_PATH={old}").fails("the SDK chosen with ROCM_PATH", "-U ROCM_PATH")
    mock.env["ROCM_PATH"] = old
    mock.configure("--fresh").fails("no ROCm SDK fits", "HIP 5.7.1", "Fix: install ROCm 6.2")
    write(pip.site / "rocm_sdk_devel/__init__.py", "")
    mock.configure().fails("Fix: rocm-sdk init")
    mock.opbuilder("doctor").fails("no ROCm SDK fits", "your extensions: CPU only")


def test_a_missing_library_is_named(mock):
    mock.write(BODY.format("LIBRARIES cublas")).configure().fails("lacks cublas", "install ROCm")
    write(mock.env["ROCM_PATH"] / "include/hipblas/hipblas.h", "")
    library = mocks.library(mock.env["ROCM_PATH"] / "lib/libhipblas.so")
    mock.configure().ok()
    assert mock.record["toolkit"]["components"]["cublas"]["library"] == str(library)


def test_where_architectures_come_from(mock):
    mock.env["TORCH_CUDA_ARCH_LIST"] = "8.0"
    assert mock.configure().ok("torch's list").value("OpBuilder_WARP_SIZES") == "64"
    assert offloads(mock) == ["gfx906", "gfx90a"]

    write(mock.env["ROCM_PATH"] / "bin/rocminfo", ROCMINFO, executable=True)
    assert mock.configure().ok("the visible GPUs").value("OpBuilder_WARP_SIZES") == "32;64"
    assert offloads(mock) == ["gfx1100", "gfx90a"]
    assert not [flag for flag in mock.flags("k.cu") if "WARP_SIZE" in flag]

    mock.env["PYTORCH_ROCM_ARCH"] = "gfx1100 gfx1201:xnack-"
    mock.configure().ok("will not run on this machine's gfx90a")
    assert offloads(mock) == ["gfx1100", "gfx1201:xnack-"]
    assert "-DOPBUILDER_WARP_SIZE=32" in mock.flags("m.cpp")

    mock.write(BODY.format("CUDA_ARCHITECTURES 80 9.0+PTX")).configure().ok("passing over")
    assert offloads(mock) == ["gfx1100", "gfx1201:xnack-"]
    mock.write(BODY.format("CUDA_OPTIONS --offload-arch=gfx942")).configure().ok()
    assert offloads(mock) == ["gfx942", "gfx1100", "gfx1201:xnack-"]


@pytest.mark.parametrize(("name", "reason"), [("gfx9999", "invalid target"), ("mi300", "no name")])
def test_a_bad_architecture_is_refused(mock, name, reason):
    mock.env["PYTORCH_ROCM_ARCH"] = name
    mock.configure().fails(f"'{name}' in PYTORCH_ROCM_ARCH", reason, "Fix: set PYTORCH_ROCM_ARCH")
