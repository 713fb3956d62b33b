"""Each example, with the torch that runs the tests."""

import shutil
import sys
from pathlib import Path

import pytest
from support import checks, libtorch, sdks
from support.project import Project


@pytest.fixture
def real(folder, shared_cache):
    pytest.importorskip("torch", reason="needs a real torch")
    return Project(folder, sys.executable, shared_cache).inherit_environment()


def test_cpu(real):
    real.example("cpu").configure().ok()
    real.build().ok()
    real.run_example().ok("softsign matches torch")


def test_package_imports_after_its_build_tree_is_gone(real):
    real.example("package").configure().ok()
    real.build().ok()
    prefix = real.install()
    shutil.rmtree(real.binary)
    real.run_example(prefix).ok("both modules share one library")


def test_numa(real):
    result = real.example("numa").configure()
    if "libnuma is not in" in result.output:
        pytest.skip(f"needs libnuma: {result.fix}")
    result.ok()
    real.build().ok()
    real.run_example().ok("local_zeros gave 1000")


def test_cuda(real):
    result = real.example("cuda").configure(checks.ONE_ARCHITECTURE)
    if "was built without it" in result.output or "no CUDA toolkit fits" in result.output:
        pytest.skip(f"needs a CUDA torch and a toolkit: {result.fix}")
    result.ok()
    real.env["CUDA_VISIBLE_DEVICES"] = ""
    real.build().ok()
    code = "import axpy, torch; print(axpy.axpy(2, torch.ones(1), torch.ones(1)))"
    real.execute(code).ok("tensor([3.])")


def test_the_vendor_bridge_calls_a_stand_in_sdk(real, folder):
    real.env.update(COREX_ROOT=sdks.ixformer(folder / "corex", real))
    real.example("vendor").configure("-DCMAKE_CXX_FLAGS=-O0").ok()
    real.build().ok()
    real.run_example().ok("the vendor's linear_allreduce matches torch")


def test_libtorch_runs_after_its_build_tree_is_gone(real, folder):
    import torch

    package = Path(torch.__file__).parent
    if not (package / "include/ATen").is_dir():
        pytest.skip("needs a torch that keeps its headers in its package, as a wheel does")
    root = libtorch.from_package(package, folder / "libtorch")
    real.python = None
    real.example("libtorch").configure(f"-DCMAKE_PREFIX_PATH={root}", "-DCMAKE_CXX_FLAGS=-O0").ok()
    assert real.record["python"]["executable"] is None
    assert real.record["torch"]["cuda"] == torch.version.cuda
    assert real.record["torch"]["cxx11_abi"] == torch.compiled_with_cxx11_abi()
    real.build().ok()
    prefix = real.install()
    shutil.rmtree(real.binary)
    real.run("/usr/bin/env", "-i", prefix / "bin/app").ok("sum to 36")


def test_an_ordinary_program_links_torch(real):
    checks.check_program(real)
