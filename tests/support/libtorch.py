"""Torch with no Python: a mock, and real ones made from wheels."""

import tempfile
import zipfile
from pathlib import Path

from support import environments, mocks
from support.project import run, write

ARM_WHEEL = "torch==2.8.0"


def mock(root, version="2.5.1", cuda=None, abi=None, standard=17, compiler="/usr/bin/c++"):
    """Its libraries are real, and need each other and a bundled OpenMP runtime as torch's do."""
    config = f"CXX_STANDARD {standard}\n"
    if abi is not None:
        config += f'set(TORCH_CXX_FLAGS "-D_GLIBCXX_USE_CXX11_ABI={abi}")'
    write(root / "share/cmake/Torch/TorchConfig.cmake", config)
    write(root / "share/cmake/Torch/TorchConfigVersion.cmake", f'set(PACKAGE_VERSION "{version}")')
    write(root / "include/ATen/ATen.h", "int torch_answer();")
    write(root / "include/c10/core/ScalarType.h", "")
    write(root / "include/torch/csrc/api/include/torch/all.h", "")
    write(root / "include/caffe2/core/macros.h", f'{{"CUDA_VERSION", "{cuda or ""}"}}')
    flags = "-gencode;arch=compute_80,code=sm_80;-gencode;arch=compute_90,code=sm_90"
    write(root / "include/ATen/cuda/CUDAConfig.h", f'#define NVCC_FLAGS_EXTRA "{flags}"')

    def library(name, code="", *needs):
        return mocks.library(root / "lib" / name, code, *needs, "-Wl,-rpath,$ORIGIN", cxx=compiler)

    needs = library("libc10.so"), library("libgomp-1234abcd.so.1")
    parts = [library("libtorch_cpu.so", "int torch_answer() { return 42; }", *needs)]
    if cuda:
        parts += [library("libc10_cuda.so"), library("libtorch_cuda.so")]
    library("libtorch.so", "", *parts)
    return root


def from_package(package, root):
    """Links to the files of an installed torch, less its Python."""
    root.mkdir(parents=True)
    for name in ("lib", "include", "share"):
        (root / name).symlink_to(package / name)
    return root


def for_aarch64():
    """The files of PyPI's CPU wheel for Arm, less its Python."""
    home = environments.HOME / "libtorch-aarch64"

    def make():
        with tempfile.TemporaryDirectory(dir=environments.HOME) as folder:
            pip = [environments.get("newest") / "bin/python", "-m", "pip", "download", "-q"]
            target = "--platform=manylinux_2_28_aarch64", "--python-version=3.12"
            run(*pip, *target, "--no-deps", "--no-cache-dir", "-d", folder, ARM_WHEEL).ok()
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                kept = ("torch/lib/", "torch/include/", "torch/share/", "torch.libs/")
                wheel.extractall(home, [n for n in wheel.namelist() if n.startswith(kept)])

    return environments.kept(home.name, home, ARM_WHEEL, make) / "torch"
