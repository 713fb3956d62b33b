"""Mocks of Windows's trees. Their programs are empty files unless they must answer."""

import shutil
from pathlib import Path

import pytest

from support import environments, mocks
from support.project import run, write

SYSTEM = "-DCMAKE_SYSTEM_NAME=Windows"
INSTALLER = "NVIDIA GPU Computing Toolkit/CUDA"


def files(layout, version):
    """What each way of installing CUDA holds, from the folder that it is installed into."""
    major, minor = version.split(".")
    new = int(major) >= 13
    dlls = {
        "cudart": f"cudart64_{major}.dll",
        "nvrtc": f"nvrtc64_{major}0_0.dll",
        "alternative": f"nvrtc64_{major}0_0.alt.dll",
        "builtins": f"nvrtc-builtins64_{major}{minor}.dll",
        "nvJitLink": f"nvJitLink_{major}0_0.dll",
    }
    runtime = ["cuda_runtime_api.h", "cuda.h"], ["cudart.lib", "cuda.lib", "cudadevrt.lib"]

    def under(folder, *names):
        return [f"{folder}/{name}" for name in names]

    if layout == "wheels" and not new:
        return under(
            "Lib/site-packages/nvidia",
            *under("cuda_runtime/include", *runtime[0]),
            *under("cuda_runtime/lib/x64", *runtime[1]),
            f"cuda_runtime/bin/{dlls['cudart']}",
            *under("cuda_nvcc", "include/crt/host_config.h", "bin/ptxas.exe"),
            *under("cuda_nvcc/nvvm", "include/nvvm.h", "bin/nvvm64_40_0.dll"),
            "cuda_nvcc/nvvm/libdevice/libdevice.10.bc",
            "cuda_nvrtc/include/nvrtc.h",
            *under("cuda_nvrtc/bin", dlls["nvrtc"], dlls["alternative"], dlls["builtins"]),
            *under("nvjitlink", "include/nvJitLink.h", "lib/x64/nvJitLink.lib"),
            f"nvjitlink/bin/{dlls['nvJitLink']}",
        )

    cccl = "include/targets/x64" if layout == "conda" else "include"
    found = [
        *under("include", *runtime[0], "crt/host_config.h", "nvrtc.h", "nvJitLink.h"),
        f"{cccl}{'/cccl' * new}/thrust/version.h",
        *under("bin", "nvcc.exe", "nvcc.profile", "ptxas.exe"),
        "nvvm/libdevice/libdevice.10.bc",
    ]
    libraries = [*runtime[1], "nvJitLink.lib"]
    if layout == "wheels":
        found += ["include/nvvm.h", *under("lib/x64", *libraries)]
        found += under("bin/x86_64", *dlls.values(), "nvvm64_40_0.dll")
        return under(f"Lib/site-packages/nvidia/cu{major}", *found)
    found += under("lib" if layout == "conda" and not new else "lib/x64", *libraries, "nvrtc.lib")
    found += under("bin/x64" if layout == "installer" and new else "bin", *dlls.values())
    found += under(
        "nvvm", "include/nvvm.h", "lib/x64/nvvm.lib", f"bin{'/x64' * new}/nvvm64_40_0.dll"
    )
    return under("Library", *found) if layout == "conda" else found


def toolkit(folder, layout, version, msvc=(1910, 1950)):
    """`msvc` is the oldest _MSC_VER that nvcc takes, and the first that it refuses."""
    for name in files(layout, version):
        path = write(folder / name, "")
        if path.name == "cuda_runtime_api.h":
            include = path.parent
        elif path.name == "host_config.h":
            write(path, f"#if _MSC_VER < {msvc[0]} || _MSC_VER >= {msvc[1]}\n#if _MSC_VER >= 1500")
    mocks.runtime_headers(include, version)
    if layout == "conda":
        write(
            mocks.conda_prefix(folder) / f"conda-meta/cuda-nvcc-impl-{version}.41-h1_0.json", "{}"
        )
    return folder


def msvc(programs, toolset, machine="x64", language="Compiler Version {} for {}"):
    """A Visual Studio under Program Files, whose cl.exe prints its banner."""
    tools = programs / f"Microsoft Visual Studio/2022/BuildTools/VC/Tools/MSVC/{toolset}.33130"
    banner = language.format(f"19{toolset[2:]}.33130", machine)
    script = f"#!/bin/sh\necho 'Microsoft (R) C/C++ {banner}' >&2"
    return write(tools / f"bin/Hostx64/{machine}/cl.exe", script, executable=True)


def llvm(name):
    """One of LLVM's tools, which make real Windows binaries on any system."""
    found = [shutil.which(name), *sorted(Path("/usr/lib").glob(f"llvm-*/bin/{name}"), reverse=True)]
    return next(filter(None, found), None) or pytest.skip(f"needs {name}, from clang and lld")


def dll(path, code, *libraries):
    """A real DLL with no C runtime, and its import library beside it."""
    source = write(path.with_suffix(".c"), code)
    run(llvm("clang-cl"), "/c", "/Zl", "/GS-", f"/Fo{source}.obj", "--", source).ok()
    run(llvm("lld-link"), "/dll", "/noentry", f"/out:{path}", f"{source}.obj", *libraries).ok()
    return path


def add_torch(environment, cuda=None):
    """A torch with Windows's files. The interpreter is this system's, under a Windows name."""
    environment.add_torch(cuda=cuda)
    for library in list(environment.torch.glob("lib/lib*.so")):
        write(library.with_name(f"{library.stem[3:]}.lib"), "")
    python = environment.prefix / "Scripts/python.exe"
    return write(python, f"#!/bin/sh\nexec '{environment.python}' \"$@\"", executable=True)


WHEELS = {
    "12.9": "cuda-runtime-cu12 cuda-nvcc-cu12 cuda-nvrtc-cu12 nvjitlink-cu12",
    "13.0": "cuda-runtime cuda-nvcc cuda-crt cuda-cccl cuda-nvrtc nvjitlink nvvm",
}


def real_wheels(version):
    """A venv's folders, with NVIDIA's wheels for Windows unpacked in them."""
    prefix = environments.HOME / f"windows-wheels-{version}"
    wheels = [f"nvidia-{name}=={version}.*" for name in WHEELS[version].split()]

    def make():
        pip = [environments.get("newest") / "bin/python", "-m", "pip", "install", "-q"]
        target = "--platform=win_amd64", f"--target={prefix}/Lib/site-packages"
        run(*pip, *target, "--no-deps", "--no-cache-dir", *wheels).ok()
        write(prefix / "Scripts/python.exe", "")

    return environments.kept(prefix.name, prefix, " ".join(wheels), make)
