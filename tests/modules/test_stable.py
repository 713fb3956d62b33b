"""TORCH_STABLE_ABI and PY_LIMITED_API, with a mock torch."""

import pytest
from support import mocks
from support.project import dynamic, write

BOTH = "TORCH_STABLE_ABI 2.10 PY_LIMITED_API 3.10"
SHIM = """
extern "C" void aoti_torch_old();
#if TORCH_TARGET_VERSION >= 0x020B000000000000
extern "C" void aoti_torch_new();
#endif
"""


@pytest.fixture
def project(project, pip):
    project.python = pip.add_torch("2.11.0").python
    write(pip.torch / "include/torch/csrc/inductor/aoti_torch/c/shim.h", SHIM)
    mocks.library(pip.torch / "lib/libtorch_cpu.so", 'extern "C" void aoti_torch_old() {}')
    return project


def configure(project, arguments, code=""):
    body = f"find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp {arguments})"
    return project.write(body, files={"m.cpp": mocks.MODULE + code}).configure()


def test_the_loader_accepts_any_later_torch(project, pip):
    configure(project, BOTH, 'extern "C" void aoti_torch_old();\nauto f = aoti_torch_old;').ok()
    project.build().ok()
    assert project.module().name.endswith(".abi3.so")
    assert "libtorch_python.so" not in dynamic(project.module(), "NEEDED")
    assert "-DTORCH_TARGET_VERSION=0x020a000000000000" in project.flags("m.cpp")
    for version, fits in (("2.10.0", True), ("3.0.0a0+git1", True), ("2.9.1", False)):
        write(pip.torch / "version.py", f"__version__ = {version!r}\ncuda = None")
        result = project.execute("import m")
        result.ok() if fits else result.fails("built for torch 2.10 or later", "has torch 2.9.1")


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("namespace c10 { void use(); }\nusing c10::use;", "stable ABI:\n     c10::use()"),
        ('extern "C" void aoti_torch_new();\n#define use aoti_torch_new', "aoti_torch_new"),
        ('extern "C" void PyFunction_New();\n#define use PyFunction_New', "PyFunction_New"),
    ],
)
def test_other_symbols_fail_the_build(project, declaration, message):
    configure(project, BOTH, f"{declaration}\nvoid f() {{ use(); }}").ok()
    project.build().fails("needs symbols that are outside", message)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("TORCH_STABLE_ABI 2.12", "this environment has torch 2.11"),
        ("TORCH_STABLE_ABI 2.4", "from 2.9 on"),
        ("PY_LIMITED_API cp310", "must be a Python version"),
        ("PY_LIMITED_API 3.10 LIBRARIES OpBuilder::TorchPython", "links OpBuilder::TorchPython"),
        ("STUBS", "pip install pybind11-stubgen"),
    ],
)
def test_bad_input(project, arguments, message):
    configure(project, arguments).fails(message, "Fix: ")
