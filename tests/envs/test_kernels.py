"""The kernels after `pip install`, built on first use by the oldest torch, with no nvcc."""

import pytest
from support import environments
from support.project import ROOT, run

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install = [environments.get("oldest") / "bin/python", "-m", "pip", "install", "-q"]
    run(*install, "--target", folder, ROOT, "pytest", env=environments.installer_env()).ok()
    return folder


@pytest.fixture
def installed(project, site):
    environments.hide(project).python = environments.get("oldest") / "bin/python"
    project.env["PYTHONPATH"] = site
    return project


def passes(project, names, *options):
    files = [ROOT / f"tests/kernels/test_{name}.py" for name in names]
    options = ["-q", "-p", "no:cacheprovider", "-o", f"pythonpath={ROOT / 'tests'}", *options]
    project.run(project.python, "-B", "-m", "pytest", *options, *files).ok(" passed")


def test_a_cuda_torch_with_no_toolkit_gets_the_cpu_optimizer(installed, site):
    # AUTO is what a machine with a GPU gets.
    installed.env["OPBUILDER_ADAM_CUDA"] = "AUTO"

    # What a parameter on a GPU would meet.
    code = "import opbuilder.optim._kernels as k; print(k.__file__); k.KERNELS.require_cuda('It')"
    installed.run(installed.python, "-c", code).fails(site, "no CUDA toolkit fits", "Fix: ")

    installed.env["OPBUILDER_JIT"] = "OFF"
    names = "numerics", "interface", "object", "bad_input", "checkpoints", "torch_checkpoints"
    passes(installed, [f"adam_{name}" for name in names])


def test_the_all_reduce(installed):
    cases = "linear or backend_alone or subgroups or autograd or bad_arguments"
    passes(installed, ["allreduce_results", "allreduce_interface"], "-k", cases)


def test_sharded_models(installed):
    passes(installed, ["adam_sharded"])
