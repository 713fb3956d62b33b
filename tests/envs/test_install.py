"""opbuilder install with a real torch. tests/others has the large packages."""

import pytest
from support import environments, packages
from support.project import write


def test_a_package_from_pypi(project, tmp_path):
    packages.drifted(project).env["OPBUILDER_CACHE_DIR"] = tmp_path / "cache"
    packages.in_a_venv(project, tmp_path / "venv")
    result = project.opbuilder("install", *packages.ONE_ARCHITECTURE, packages.TORCHSORT)
    result.ok("2 extensions load, with GPU code for sm_80")
    packages.forget_opbuilder(project)
    packages.check_torchsort(project)


OLD = """
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <torch/library.h>
int64_t width(const at::Tensor& x) {
  AT_CHECK(x.dim() == 1, "not a vector");
  return AT_DISPATCH_FLOATING_TYPES(x.type(), "width", [] { return sizeof(scalar_t); });
}
TORCH_LIBRARY(old, m) { m.def("width", width); }
"""
KERNEL = """
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
template <class T> __global__ void fill(T* x) { *x = FLT_MAX; }
void launch(at::Tensor x) {
  AT_DISPATCH_FLOATING_TYPES(x.type(), "fill", [&] { fill<<<1, 1>>>(x.data_ptr<scalar_t>()); });
}
"""
SETUP = """
import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
assert torch.cuda.is_available(), "no GPU"
flags = ["-std=c++14", "-arch=sm_%d%d" % torch.cuda.get_device_capability()]
module = CUDAExtension("old", ["old.cpp", "k.cu"], extra_compile_args={"nvcc": flags, "cxx": []})
setup(name="old", ext_modules=[module], cmdclass={"build_ext": BuildExtension})
"""


@pytest.mark.thorough
def test_old_sources_with_the_newest_torch(project):
    for name, text in {"old.cpp": OLD, "k.cu": KERNEL, "setup.py": SETUP}.items():
        write(project.source / name, text)
    with environments.copy_of("newest", "install") as prefix:
        project.python = prefix / "bin/python"
        result = project.opbuilder("install", *packages.ONE_ARCHITECTURE, project.source)
        result.ok("AT_DISPATCH on x.type()", "AT_CHECK", "questions about the GPU", "for sm_80")
        (module,) = prefix.glob("lib/*/site-packages/old.*.so")
        code = f"""
        import ctypes
        ctypes.CDLL({str(module)!r})
        import torch
        assert torch.ops.old.width(torch.ones(1).double()) == 8
        """
        project.execute(code).ok()


SEVERAL = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension
modules = [CppExtension(name, ["shared.cpp", "long.cpp"]) for name in ("first", "second")]
setup(name="several", ext_modules=modules, cmdclass={"build_ext": BuildExtension})
"""
SHARED = """
#include <Python.h>
#define TEXT(x) #x
#define JOINED(a, b) a##b
#define MODULE(name) static PyModuleDef m = {PyModuleDef_HEAD_INIT, TEXT(name), TEXT(name)}; \\
  PyMODINIT_FUNC JOINED(PyInit_, name)() { return PyModule_Create(&m); }
MODULE(TORCH_EXTENSION_NAME)
"""
#: The compile of each extension's long.cpp waits, for a time, until the other's has started.
WAITING = """#!/bin/sh
case "$*" in *long.cpp\\ *|*shared.cpp\\ *) echo "$*" >>"$0.log" ;; esac
case "$*" in *long.cpp\\ *)
  for _ in $(seq 600); do
    [ "$(grep -c 'long.cpp ' "$0.log")" = 2 ] && exec /usr/bin/g++ "$@"
    sleep 0.1
  done
  exit 1
esac
exec /usr/bin/g++ "$@"
"""


def test_extensions_compile_side_by_side_and_only_once(project, tmp_path):
    compiler = write(tmp_path / "bin/c++", WAITING, True)
    write(project.source / "setup.py", SEVERAL)
    write(project.source / "shared.cpp", SHARED)
    write(project.source / "long.cpp", "// Long.\n" * 1000)
    with environments.copy_of("newest", "several") as prefix:
        project.python = prefix / "bin/python"
        packages.online(project).env.update(CXX=compiler, MAX_JOBS=4)
        project.opbuilder("install", "--no-deps", project.source).ok("installed several")
        code = "import first, second; print(first.__doc__, second.__doc__)"
        project.execute(code).ok("first second")
    assert len(compiler.with_suffix(".log").read_text().splitlines()) == 4
