"""PyPI's newest torch, after pip has been told to install what does not go with it."""

import pytest
from support import checks, environments
from support.project import run

pytestmark = pytest.mark.thorough


@pytest.fixture
def pip_run(project):
    with environments.copy_of("newest", "damaged") as prefix:
        project.python = prefix / "bin/python"
        project.options.append(checks.ONE_ARCHITECTURE)
        yield lambda *words: run(project.python, "-m", "pip", "-q", "--no-cache-dir", *words).ok()


def test_an_old_cublas_wheel_under_newer_headers(project, pip_run):
    pip_run("install", "--no-deps", "nvidia-cublas==13.0.0.19")
    checks.add_source(project.example("cuda"), "empty.cpp", "", "LIBRARIES cublas")
    refusal = project.configure().fails("nvidia-cublas 13.0.0.19 is installed, but torch requires")
    assert project.opbuilder("doctor").fails("13.0.0.19").fix == refusal.fix
    environments.run_fix(refusal.fix)
    project.configure().ok()
    assert project.record["findings"] == []
    checks.check_cuda_example(project, 13)


def test_two_nccl_wheels_that_own_the_same_files(project, pip_run):
    pip_run("install", "--no-deps", "nvidia-nccl-cu12==2.21.5")
    project.opbuilder("doctor").fails("nvidia-nccl-cu12 has overwritten", "--force-reinstall")
    pip_run("uninstall", "-y", "nvidia-nccl-cu12")
    refusal = (
        project.example("cuda").configure().fails("`import torch` fails", "libnccl.so.2 is gone")
    )
    environments.run_fix(refusal.fix)
    project.opbuilder("doctor").ok("CPU and CUDA")


def test_compiler_wheels_of_different_releases(project, pip_run):
    release = project.opbuilder("doctor", "--json").ok().json["torch"]["cuda"]
    pinned = [f"nvidia-cuda-{name}=={release}.*" for name in ("nvcc", "crt")]
    pip_run("install", "--no-deps", *pinned, "nvidia-nvvm==13.0.*")
    refusal = environments.hide(project).example("cuda").configure()
    environments.run_fix(refusal.fails(f"nvcc is {release}, but nvidia-nvvm is 13.0").fix)
    project.configure().ok("/nvidia/cu13 (from the environment)")
    checks.check_cuda_example(project, 13)
