"""Small stand-ins for environments, torch, toolkits and compilers.

The interpreter and the shared libraries are real, so the probe and the loader run unchanged.
"""

import importlib.util
import os
import platform
import re
import sys
import sysconfig
import tempfile
import venv
from functools import cache
from pathlib import Path

import pytest

from support.project import run, write

TARGET = f"targets/{'sbsa' if platform.machine() == 'aarch64' else platform.machine()}-linux"
CONDA_CXX = f"{platform.machine()}-conda-linux-gnu-c++"
MATH = {"cublas": "cublas_v2.h", "cublasLt": "cublasLt.h", "cusparse": "cusparse.h"}

# A module that needs only Python.h, and whose value() gives the macro VALUE.
MODULE = """
#include <Python.h>
#ifndef VALUE
#define VALUE "default"
#endif
#define INIT_(name) PyInit_##name
#define INIT(name) INIT_(name)
static PyObject* value(PyObject*, PyObject*) { return PyUnicode_FromString(VALUE); }
static PyMethodDef methods[] = {{"value", value, METH_NOARGS, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "sample", nullptr, -1, methods};
PyMODINIT_FUNC INIT(TORCH_EXTENSION_NAME)() { return PyModule_Create(&definition); }
"""


def library(path, code="", *flags, cxx="/usr/bin/c++"):
    """Builds a shared library whose soname is its file name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_library_bytes(path.name, code, flags, cxx))
    return path


@cache
def _library_bytes(soname, code, flags, cxx):
    with tempfile.TemporaryDirectory() as folder:
        source, output = write(Path(folder, "a.cpp"), code), Path(folder, "a.so")
        link = ["-shared", "-fPIC", "-Wl,--no-as-needed", f"-Wl,-soname,{soname}"]
        run(cxx, *link, source, "-o", output, *flags).ok()
        return output.read_bytes()


def _detach(prefix):
    """Gives a venv a base with Python alone, since ours may hold a toolkit, a torch and peers."""
    base = prefix / ".base"
    for folder in map(Path, map(sysconfig.get_path, ("stdlib", "include"))):
        (base / folder.parent.name).mkdir(parents=True)
        (base / folder.parent.name / folder.name).symlink_to(folder)
    config = prefix / "pyvenv.cfg"
    config.write_text(re.sub("home = .*", lambda _: f"home = {base}/bin", config.read_text()))


class Environment:
    """A new venv, or a real environment that exists."""

    def __init__(self, prefix, conda=False):
        self.prefix = prefix
        self.python = prefix / "bin" / "python"
        if self.python.exists():
            ask = "import sysconfig; print(sysconfig.get_path('platlib'))"
            self.site = Path(run(self.python, "-B", "-c", ask).ok().output.strip())
        else:
            venv.create(prefix, symlinks=True)
            if Path(sys.base_prefix, "conda-meta").is_dir():
                _detach(prefix)
            self.site = Path(sysconfig.get_path("platlib", vars={"platbase": prefix}))
        self.torch = self.site / "torch"
        self.conda = conda
        if conda:
            write(prefix / "conda-meta" / "history", "")

    def add_torch(self, version="2.5.1", cuda=None, standard=17, abi=True, loads=(), code=""):
        headers = self.prefix / "include" if self.conda else self.torch / "include"
        for name in (
            "ATen/ATen.h",
            "ATen/Dispatch.h",
            "ATen/core/Tensor.h",
            "c10/core/ScalarType.h",
        ):
            write(headers / name, "")
        write(headers / "c10/util/C++17.h", "#if __GNUC__ < 9\n#endif")
        write(headers / "pybind11/pybind11.h", "")
        write(headers / "torch/csrc/api/include/torch/all.h", "")
        write(headers / "pybind11/detail/internals.h", "#define PYBIND11_INTERNALS_VERSION 4")
        write(self.torch / "utils/cpp_extension.py", f"FLAG = '-std=c++{standard}'")
        write(self.torch / "version.py", f"__version__ = {version!r}\ncuda = {cuda!r}")
        names = ["c10", "torch", "torch_cpu"] + (["c10_cuda", "torch_cuda"] if cuda else [])
        for name in names:
            library(self.torch / "lib" / f"lib{name}.so")
        marker = 'const char* id = "__pybind11_internals_v4_gcc__";'
        library(self.torch / "lib" / "libtorch_python.so", marker)
        if self.conda:
            write(self.prefix / "conda-meta" / f"pytorch-{version}-0.json", "{}")
        write(
            self.torch / "__init__.py",
            f"""
            import ctypes, os, types
            from . import version
            from .version import __version__
            if "COUNT_IMPORTS" in os.environ:
                with open(os.environ["COUNT_IMPORTS"], "a") as log:
                    log.write("x")
            for path in [__path__[0] + "/lib/libtorch_cpu.so", *{[str(p) for p in loads]!r}]:
                ctypes.CDLL(path)
            _C = types.SimpleNamespace(
                _GLIBCXX_USE_CXX11_ABI={abi},
                _cuda_getArchFlags=lambda: "sm_35 sm_80 sm_86 sm_90 compute_90",
            )
            ops = types.SimpleNamespace(load_library=ctypes.CDLL)
            {code}
            """,
        )
        return self

    def add_wheel(self, name, version, files=(), requires=()):
        """Its metadata. `files` must be there already, since their sizes are recorded."""
        info = self.site / f"{name.replace('-', '_')}-{version}.dist-info"
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
        write(info / "METADATA", "\n".join(lines))
        rows = [f"{path.relative_to(self.site)},,{path.stat().st_size}" for path in files]
        write(info / "RECORD", "\n".join(rows))
        return self


def other_makers_torch(environment, version, **fields):
    """With these fields of torch.version. A ROCm one gets the real torch's hipify."""
    environment.add_torch(version, cuda=fields.pop("cuda", None), abi=fields.pop("abi", True))
    with open(environment.torch / "version.py", "a") as file:
        file.writelines(f"\n{name} = {value!r}" for name, value in fields.items())
    if "hip" in fields:
        real = importlib.util.find_spec("torch")
        if real is None:
            pytest.skip("needs a real torch, for its hipify")
        (environment.torch / "utils/hipify").symlink_to(Path(real.origin).parent / "utils/hipify")
        for name in ("c10_hip", "torch_hip"):
            library(environment.torch / "lib" / f"lib{name}.so")
        init = environment.torch / "__init__.py"
        init.write_text(re.sub('sm_35[^"]*', "gfx906 gfx90a gfx9999", init.read_text()))
    return environment.python


def conda_prefix(prefix):
    write(prefix / "conda-meta" / "history", "")
    return prefix


def runtime_headers(include, version):
    major, minor = map(int, version.split("."))
    write(include / "cuda_runtime_api.h", f"#define CUDART_VERSION {major * 1000 + minor * 10}")
    write(include / "cuda.h", "")


def toolkit(root, version, layout="", max_gcc=13, math=True, headers=None, nvcc=True):
    """A toolkit with its headers and libraries under `layout`. Its nvcc compiles nothing.

    That nvcc fails, as a real one might, for a host compiler with a .broken file beside it.
    """
    include, lib = root / layout / "include", root / layout / "lib"
    runtime_headers(include, headers or version)
    write(include / "thrust/version.h", "")
    write(
        include / "crt/host_config.h",
        f"""
        #if (__GRCO_CLANG_COMPILER__ == 1) && (__clang_major__ > 99)
        #if __GNUC__ > {max_gcc}
        #if (__clang_major__ >= 18) || (__clang_major__ < 3)
        """,
    )
    library(lib / f"libcudart.so.{version.split('.')[0]}")
    write(lib / "libcudadevrt.a", "")
    for name, header in MATH.items() if math else ():
        write(include / header, "")
        library(lib / f"lib{name}.so.12")
    if nvcc:
        write(root / "bin/nvcc.profile", "")
        write(
            root / "bin/nvcc",
            f"""
            #!/bin/sh
            case "$1" in
              --version) echo "Cuda compilation tools, release {version}, V{version}.1" ;;
              --list-gpu-arch) printf 'compute_%s\\n' 75 80 86 89 90 100 120 ;;
              --help) echo "'sm_90','sm_90a','sm_100a','sm_100f'" ;;
              -ccbin=*)
                broken="${{1#-ccbin=}}.broken"
                if [ -f "$broken" ] && echo "$*" | grep -q -e "$(head -n 1 "$broken")"; then
                  tail -n 1 "$broken"
                  exit 1
                fi ;;
            esac
            """,
            executable=True,
        )
    return root


def compiler(path, major, clang=False, libstdcxx=None):
    """The system's compiler, claiming another version."""
    names = ("__clang_major__", "__clang_minor__") if clang else ("__GNUC__", "__GNUC_MINOR__")
    macros = {names[0]: major, names[1]: 1, "_GLIBCXX_RELEASE": libstdcxx or ""}
    answer = "".join(f"#define {name} {value}\\n" for name, value in macros.items())
    return write(
        path,
        f"""
        #!/bin/sh
        case "$*" in
          *-dM*identify*) printf '{answer}' ;;
          -print-file-name=libstdc++.so) echo libstdc++.so ;;
          *) exec /usr/bin/c++ "$@" ;;
        esac
        """,
        executable=True,
    )


def gpus(folder, *capabilities, driver="99.0"):
    """An nvidia-smi that reports these GPUs. Returns a PATH that has it."""
    lines = "\\n".join(capabilities)
    banner = f"[ $# = 0 ] && echo '| Driver Version: 550.54  CUDA Version: {driver} |' && exit"
    write(folder / "nvidia-smi", f"#!/bin/sh\n{banner}\nprintf '{lines}\\n'", executable=True)
    return f"{folder}{os.pathsep}/usr/bin:/bin"
