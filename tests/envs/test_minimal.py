"""conda-forge's torch 2.10 for CUDA 12.9, with nvcc and the runtime's headers and nothing more."""

import shutil

import pytest
from support import checks, environments


def test_activated_with_no_architecture_list_and_no_gpu(project):
    environments.activate(project, environments.get("minimal")).env["CUDA_VISIBLE_DEVICES"] = ""
    project.example("cuda").configure().ok("from torch's list", "the toolkit lacks cublas")
    checks.check_cuda_example(project, 12)


@pytest.fixture
def own_copy():
    """Beside the kept ones, so that its files are hard links into the same package cache."""
    prefix = environments.HOME / "scratch" / "minimal"
    environments.get("minimal")
    shutil.rmtree(prefix, ignore_errors=True)
    yield environments.create_conda(prefix, environments.CONDA["conda/envs/minimal"])
    shutil.rmtree(prefix)


def test_missing_headers_get_one_command_that_makes_the_build_work(project, own_copy):
    project.python = own_copy / "bin/python"
    project.env["PATH"] += f":{shutil.which('micromamba').rpartition('/')[0]}"
    checks.add_source(project.example("cuda"), "context.cu", checks.USES_CONTEXT)
    project.configure(checks.ONE_ARCHITECTURE).ok()
    result = project.build().fails("cusparse.h is needed", "cublas", "cusolver")
    environments.run_fix(result.fix)
    checks.check_cuda_example(project, 12)
    assert project.record["torch"]["version"] == "2.10.0"
