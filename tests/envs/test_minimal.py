"""conda-forge's torch 2.10 for CUDA 12.9, with nvcc and the runtime's headers and nothing more."""

import pytest
from support import checks, environments

pytestmark = pytest.mark.thorough


def test_activated_with_no_architecture_list_and_no_gpu(project):
    environments.activate(project, environments.get("minimal")).env["CUDA_VISIBLE_DEVICES"] = ""
    project.example("cuda").configure().ok("from torch's list", "the toolkit lacks cublas")
    checks.check_cuda_example(project, 12)


@pytest.fixture
def own_copy():
    environments.get("minimal")
    with environments.scratch_conda("minimal", environments.CONDA["conda/envs/minimal"]) as prefix:
        yield prefix


def test_missing_cccl_and_then_missing_headers_each_get_a_command_that_works(project, own_copy):
    project.python = own_copy / "bin/python"
    checks.add_source(project.example("cuda"), "context.cu", checks.USES_CONTEXT)

    cccl = "cuda-cccl_linux-64"
    environments.micromamba("remove", "-q", "--force", "-p", own_copy, cccl)
    refusal = project.configure(checks.ONE_ARCHITECTURE).fails("lacks cccl")
    assert project.opbuilder("doctor").fails("lacks cccl").fix == refusal.fix
    environments.run_fix(refusal.fix)

    project.configure(checks.ONE_ARCHITECTURE).ok()
    result = project.build().fails("cusparse.h is needed", "cublas", "cusolver")
    environments.run_fix(result.fix)
    checks.check_cuda_example(project, 12)
    assert project.record["torch"]["version"] == "2.10.0"
