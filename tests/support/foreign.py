"""Small projects that know nothing of OpBuilder, an index of them, and a place to install them."""

import importlib.metadata
import importlib.util
import tarfile
import textwrap
import zipfile
from pathlib import Path

from support import mocks
from support.project import write

#: It calls the compilers as torch's BuildExtension does, which a mock torch lacks.
SETUP = """
import os, subprocess, sys, sysconfig
import torch
from concurrent.futures import ThreadPoolExecutor
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

FLAGS, LINK, JOBS, NVCC = {{}}, [], 1, os.environ.get("CUDA_HOME", "") + "/bin/nvcc"
ROOT = os.path.dirname(torch.__file__)


class Build(build_ext):
    def compile(self, source):
        output = os.path.join(self.build_temp, source + ".o")
        os.makedirs(os.path.dirname(output), exist_ok=True)
        compiler = [NVCC, "-Xcompiler"] if source.endswith(".cu") else [os.environ["CXX"]]
        includes = "-I" + sysconfig.get_path("include"), f"-I{{ROOT}}/include"
        flags = *includes, "-MD", "-MF", output + ".d", *FLAGS.get(source, "").split()
        self.spawn([*compiler, "-fPIC", *flags, "-c", source, "-o", output])
        return output

    def build_extension(self, extension):
        objects = list(ThreadPoolExecutor(JOBS).map(self.compile, extension.sources))
        output = self.get_ext_fullpath(extension.name)
        os.makedirs(os.path.dirname(output), exist_ok=True)
        libraries = [f"-L{{ROOT}}/lib", "-Wl,--no-as-needed", "-ltorch_cpu", *LINK]
        libraries += ["-lcudart_static"] * any(".cu." in name for name in objects)
        self.spawn([os.environ["CXX"], "-shared", *objects, *libraries, "-o", output])


SOURCES = {sources!r}
OPTIONS = dict(install_requires={requires!r}, packages=[{name!r}])
{code}
EXTENSIONS = [Extension("{name}_native", SOURCES)] if SOURCES else []
OPTIONS.update(ext_modules=EXTENSIONS, cmdclass={{"build_ext": Build}})
setup(name={name!r}, version={version!r}, **OPTIONS)
"""
MODULE = """
#include <Python.h>
{code}
static PyObject* answer(PyObject*, PyObject*) {{ return PyLong_FromLong({answer}); }}
static PyMethodDef methods[] = {{{{"answer", answer, METH_NOARGS, ""}}, {{}}}};
static PyModuleDef module = {{PyModuleDef_HEAD_INIT, "m", "", -1, methods}};
PyMODINIT_FUNC PyInit_{name}_native() {{ return PyModule_Create(&module); }}
"""
#: Torch with no GPU.
NO_GPU = (
    "cuda = types.SimpleNamespace(is_available=lambda: False, device_count=lambda: 0, "
    "get_device_capability=lambda device=0: 1 / 0, get_device_properties=lambda device=0: 1 / 0)"
)


def environment(prefix, version="2.5.1", cuda=None):
    """A venv with a mock torch and a real setuptools, and no pip."""
    venv = mocks.Environment(prefix).add_torch(version, cuda, code=NO_GPU)
    venv.add_wheel("torch", version)
    for name in ("setuptools", "_distutils_hack"):
        (venv.site / name).symlink_to(Path(importlib.util.find_spec(name).origin).parent)
    setuptools = importlib.metadata.distribution("setuptools")
    for file in setuptools.files:
        if file.suffix == ".pth" or (len(file.parts) == 2 and file.parts[0].endswith("dist-info")):
            write(venv.site / file, file.read_text())
    return venv


def project(folder, name="demo", version="1.0", files=(), code="", requires=("torch",), **module):
    """`code` goes into its setup.py. `cxx` and `answer` go into its module."""
    native = MODULE.format(name=name, code=module.get("cxx", ""), answer=module.get("answer", 42))
    files = {"module.cpp": native, **dict(files)}
    sources = [file for file in files if file.endswith((".cpp", ".cu")) and "/" not in file]
    fields = {"name": name, "version": version, "requires": list(requires)}
    files.setdefault(
        "setup.py", SETUP.format(sources=sources, code=textwrap.dedent(code), **fields)
    )
    for file, text in {f"{name}/__init__.py": "", **files}.items():
        write(folder / file, text)
    return folder


def publish(index, name="demo", version="1.0", **options):
    """A source package."""
    source = project(index.parent / "sources" / f"{name}-{version}", name, version, **options)
    write(source / "PKG-INFO", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    index.mkdir(exist_ok=True)
    with tarfile.open(index / f"{source.name}.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)


def publish_wheel(index, name, version="1.0", files=(), requires=()):
    """A pure one."""
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    files = {
        **(dict(files) or {f"{name}.py": f"version = {version!r}"}),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    index.mkdir(exist_ok=True)
    with zipfile.ZipFile(index / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for file, text in files.items():
            archive.writestr(file, text)
        archive.writestr(f"{info}/RECORD", "".join(f"{f},,\n" for f in [*files, f"{info}/RECORD"]))


def contents(prefix):
    """Enough to tell that an environment is as it was."""
    paths = (path for path in prefix.rglob("*") if "torch" not in path.relative_to(prefix).parts)
    return {path: path.read_bytes() if path.is_file() else None for path in paths}
