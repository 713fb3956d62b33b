"""What opbuilder install builds for the visible GPU runs on it."""

import sys

from support.project import Project, write

KERNELS = {
    "fill.cu": """
    template <class T> __global__ void fill(T* x) { *x = 7; }
    template __global__ void fill(float*);
    """,
    "launch.cu": """
    #include <ATen/Dispatch.h>
    #include <ATen/core/Tensor.h>
    #include <torch/library.h>
    template <class T> __global__ void fill(T* x);
    void launch(at::Tensor x) {
      AT_DISPATCH_FLOATING_TYPES(x.type(), "fill", [&] { fill<<<1, 1>>>(x.data_ptr<float>()); });
    }
    TORCH_LIBRARY(old, m) { m.def("fill", launch); }
    """,
}
SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
flags = {"nvcc": [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (75, 80, 90)]}
module = CUDAExtension("old", ["fill.cu", "launch.cu"], extra_compile_args=flags)
setup(name="old", ext_modules=[module], cmdclass={"build_ext": BuildExtension})
"""


def test_old_sources_with_a_fixed_list(folder):
    project = Project(folder, sys.executable).inherit_environment()
    for name, text in {**KERNELS, "setup.py": SETUP}.items():
        write(project.source / name, text)
    project.opbuilder("wheel", project.source, "-w", folder).ok("left out the project's")
    (wheel,) = folder.glob("*.whl")
    project.run(sys.executable, "-m", "zipfile", "-e", wheel, project.binary).ok()
    code = f"""
import torch
torch.ops.load_library({str(project.module("old"))!r})
x = torch.zeros(1, device="cuda")
torch.ops.old.fill(x)
assert x.item() == 7
"""
    project.run(sys.executable, "-c", code).ok()
