"""opbuilder.activate() and opbuilder.setuptools, with the real torch and its own build code."""

import sys

import pytest
from support import mocks
from support.device_code import codes
from support.project import run, with_sources, write

FILES = {"m.cpp": mocks.MODULE, "k.cu": "__global__ void kernel() {}"}
SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension
extension = CUDAExtension("m", ["m.cpp", "k.cu"])
from {} import BuildExtension
setup(name="m", ext_modules=[extension], cmdclass={{"build_ext": BuildExtension}})
"""


@pytest.fixture
def python(tmp_path, real_toolkit, shared_cache):
    """Runs it where CUDA_HOME names a toolkit of another major version."""
    torch = pytest.importorskip("torch")
    if (torch.version.cuda or "").split(".")[0] != real_toolkit[1].split(".")[0]:
        pytest.skip("needs a torch that fits the toolkit")
    for name, text in FILES.items():
        write(tmp_path / name, text)
    env = with_sources(
        CUDA_HOME=mocks.toolkit(tmp_path / "wrong", "10.2"),
        CUDACXX=f"{real_toolkit[0]}/bin/nvcc",
        TORCH_CUDA_ARCH_LIST="8.0",
        TORCH_EXTENSIONS_DIR=tmp_path / "extensions",
        OPBUILDER_CACHE_DIR=shared_cache,
    )
    return lambda *arguments: run(sys.executable, "-B", *arguments, env=env, cwd=tmp_path)


def check_device_code(python, binary):
    assert b".nv_fatbin" in binary.read_bytes()
    assert "GPU code for sm_80" in python("-m", "opbuilder", "explain", binary).output


def test_torchs_jit_after_activate(python, tmp_path):
    code = """if True:
        from torch.utils.cpp_extension import load
        import opbuilder
        assert opbuilder.activate() == opbuilder.activate()
        print(load("m", ["m.cpp", "k.cu"], verbose=True).value())
    """
    python("-c", code).ok("default")
    check_device_code(python, next(tmp_path.glob("extensions/**/m.so")))
    python("-c", code).ok("no work to do")


def test_a_setup_py_with_one_import_changed(python, tmp_path):
    build = "setup.py", "build_ext", "--inplace"
    write(tmp_path / "setup.py", SETUP.format("torch.utils.cpp_extension"))
    python(*build).fails("10.2")
    write(tmp_path / "setup.py", SETUP.format("opbuilder.setuptools"))
    python(*build).ok("opbuilder: torch")
    check_device_code(python, next(tmp_path.glob("m.*.so")))
    python("-c", "import torch, m; print(m.value())").ok("default")


def test_sources_that_load_takes(python, tmp_path):
    """Those of one stem, one named twice, a header, and suffixes that the compilers do not know."""
    names = ["x/k.cpp", "x/k.cc", "x/k.cu", "x/k.cuh", "x/k.inc"]
    for index, name in enumerate(names):
        write(tmp_path / name, f'extern "C" int part{index}() {{ return {index}; }}')
    write(tmp_path / "x/k.h", "#error a header")
    sources = ["m.cpp", *names, "./x/k.cc", "x/k.h"]
    setup = SETUP.format("opbuilder.setuptools").replace('["m.cpp", "k.cu"]', str(sources))
    write(tmp_path / "setup.py", setup)
    python("setup.py", "build_ext", "--inplace").ok()
    symbols = run("nm", "-D", "--defined-only", next(tmp_path.glob("m.*.so"))).ok()
    symbols.ok(*(f"part{index}" for index in range(len(names))))


def test_a_fixed_list_without_ninja_follows_the_choice(python, tmp_path):
    setup = SETUP.format("torch.utils.cpp_extension").replace(
        ": BuildExtension", ": BuildExtension.with_options(use_ninja=False)"
    )
    write(tmp_path / "setup.py", f"import os; os.environ['TORCH_CUDA_ARCH_LIST'] = '7.5'{setup}")
    for gpu in ("86", "90"):
        build = sys.executable, "setup.py", "build_ext", "--inplace"
        python("-m", "opbuilder", "run", "--arch", f"sm_{gpu}", "--", *build).ok()
        assert codes(next(tmp_path.glob("m.*.so"))) == f"sm_75 sm_{gpu}"


def test_torch_takes_the_list_for_every_architecture(python):
    code = """if True:
        import opbuilder, subprocess, re
        from torch.utils.cpp_extension import _get_cuda_arch_flags
        known = re.findall(r"'(sm_\\d+[af])'", subprocess.getoutput("$CUDACXX --help"))
        opbuilder.activate(arch=["all", *known])
        print(*_get_cuda_arch_flags())
    """
    python("-c", code).ok("code=sm_80", "code=sm_90")
