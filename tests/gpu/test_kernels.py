"""Kernels that OpBuilder built, run on a real GPU."""

import shutil
import sys

import pytest
from support import mocks
from support.device_code import codes
from support.project import ROOT, Project, write

SEPARATE = """
#include <torch/library.h>
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_bf16.h>
__device__ float twice(float x);
__global__ void kernel(float* x) {
#ifdef OPBUILDER_CUDA_BF16
  x[threadIdx.x] = twice(__bfloat162float(__float2bfloat16(x[threadIdx.x])));
#endif
}
void twice_(at::Tensor x) {
  kernel<<<1, x.numel(), 0, c10::cuda::getCurrentCUDAStream()>>>(x.data_ptr<float>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}
TORCH_LIBRARY(separate, m) { m.def("twice_(Tensor(a!) x) -> ()", twice_); }
"""
SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
axpy = CUDAExtension("axpy", ["axpy.cpp", "axpy_kernel.cu"])
setup(name="axpy", ext_modules=[axpy], cmdclass={"build_ext": BuildExtension})
"""
FORK = """
import os, sys, torch, opbuilder
sources = [f"{sys.argv[1]}/{name}" for name in ("axpy.cpp", "axpy_kernel.cu")]
module = opbuilder.load("axpy", sources)
if os.fork() == 0:
    x = torch.ones(1, device="cuda")
    print("child:", module.axpy(2, x, x).tolist(), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.fixture
def gpu(folder, shared_cache):
    import torch

    assert torch.cuda.is_available(), "the gpu tier needs a GPU"
    project = Project(folder, sys.executable, shared_cache).inherit_environment()
    for name in ("TORCH_CUDA_ARCH_LIST", "CUDAARCHS"):
        project.env.pop(name, None)
    project.env["PYTHONPATH"] = project.binary
    project.capability = "{}{}".format(*torch.cuda.get_device_capability())
    return project


def sanitized(project, *arguments):
    sanitizer = shutil.which("compute-sanitizer")
    assert sanitizer, "the gpu tier needs compute-sanitizer"
    project.env["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    return project.run(sanitizer, "--error-exitcode=1", project.python, *arguments)


def test_the_cuda_example_for_the_visible_gpu(gpu):
    gpu.example("cuda").configure().ok("(from the visible GPUs)")
    assert f"-gencode=arch=compute_{gpu.capability},code=sm_{gpu.capability}" in gpu.flags(
        "axpy_kernel.cu"
    )
    gpu.build().ok()
    gpu.run(gpu.python, gpu.source / "run.py").ok("axpy matches torch on cuda")
    sanitized(gpu, gpu.source / "run.py").ok("axpy matches torch on cuda", "0 errors")


def test_separable_code_with_the_driver_library(gpu):
    body = """
    find_package(OpBuilder REQUIRED COMPONENTS CUDA)
    add_torch_extension(separate SOURCES a.cu b.cu SEPARABLE_COMPILATION LIBRARIES cuda
      CUDA_ARCHITECTURES native)
    """
    files = {"a.cu": SEPARATE, "b.cu": "__device__ float twice(float x) { return 2 * x; }"}
    gpu.write(body, files=files).configure().ok()
    gpu.build().ok()
    code = (
        "import separate, torch; x = torch.arange(4.0).cuda();"
        "torch.ops.separate.twice_(x); print(x.tolist())"
    )
    sanitized(gpu, "-c", code).ok("[0.0, 2.0, 4.0, 6.0]", "0 errors")


def test_jit_creates_no_context_so_a_forked_child_can_use_the_gpu(gpu):
    script = write(gpu.source / "fork.py", FORK)
    gpu.env["PYTHONPATH"] = ROOT / "python"
    for switch in ("ON", "OFF"):
        gpu.env["OPBUILDER_JIT"] = switch
        gpu.run(gpu.python, script, ROOT / "examples/cuda").ok("child: [3.0]")


def test_an_unchanged_setup_py_under_run(gpu, folder):
    write(gpu.example("cuda").source / "setup.py", SETUP)
    gpu.env["CUDA_HOME"] = mocks.toolkit(folder / "wrong", "10.2")
    command = gpu.python, "setup.py", "build_ext", "--build-lib", gpu.binary
    gpu.run(*command, cwd=gpu.source).fails("mismatches the version")
    gpu.under_run(*command, cwd=gpu.source).ok("passing over CUDA_HOME")
    # As with any module that setuptools builds, torch comes first.
    code = f"import runpy, torch; runpy.run_path({str(gpu.source / 'run.py')!r})"
    sanitized(gpu, "-c", code).ok("axpy matches torch on cuda", "0 errors")


def test_a_setup_py_with_a_fixed_list_under_run(gpu):
    fixed = "import os; os.environ['TORCH_CUDA_ARCH_LIST'] = '3.7+PTX;5.0;6.0;7.0;7.5'"
    write(gpu.example("cuda").source / "setup.py", fixed + SETUP)
    command = gpu.python, "setup.py", "build_ext", "--build-lib", gpu.binary
    architecture = f"{gpu.capability[:-1]}.{gpu.capability[-1]}"
    result = gpu.under_run(*command, options=["--arch", architecture], cwd=gpu.source)
    result.ok(f"for GPU architecture {architecture}", "left out the project's")
    assert f"sm_{gpu.capability}" in codes(gpu.module("axpy")).split()
    code = f"import runpy, torch; runpy.run_path({str(gpu.source / 'run.py')!r})"
    gpu.run(gpu.python, "-c", code).ok("axpy matches torch on cuda")


def test_the_package_that_new_makes(gpu):
    gpu.example("starter").configure().ok()
    gpu.build().ok()
    prefix = gpu.install()
    shutil.copy(gpu.source / "src/starter/__init__.py", prefix / "starter")
    gpu.env["PYTHONPATH"] = prefix
    tests = "-m", "pytest", "-q", "-k", "cuda", gpu.source
    gpu.run(gpu.python, *tests).ok("16 passed")
    sanitized(gpu, *tests).ok("16 passed", "0 errors")
