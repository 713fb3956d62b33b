"""The torch.distributed backend after `pip install`, built on first use by old and new torches."""

import shutil
from pathlib import Path

import pytest
from support import environments
from support.project import ROOT, run

pytestmark = pytest.mark.thorough

PACKAGES = "pytest psutil transformers==5.27.1"


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """For Python 3.11, as in all of these environments. None brings a torch."""
    python, ours = environments.get("newest") / "bin/python", tmp_path_factory.mktemp("site")
    theirs, env = environments.HOME / "transformers", environments.installer_env()
    pip = [python, "-m", "pip", "install", "-q", "--target"]

    def install():
        run(*pip, theirs, *PACKAGES.split(), env=env).ok()
        run(*pip, theirs, "--no-deps", "accelerate", env=env).ok()
        # Each environment has the one that fits its torch.
        for folder in theirs.glob("numpy*"):
            shutil.rmtree(folder)

    environments.kept("transformers", theirs, PACKAGES, install)
    run(*pip, ours, ROOT, env=env).ok()
    return f"{ours}:{theirs}"


@pytest.fixture
def inside(project, sites):
    def enter(name):
        project.python = environments.get(name) / "bin/python"
        project.env.update(PYTHONPATH=sites, GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
        return project

    return enter


def passes(project, *names):
    options = ["-q", "-p", "no:cacheprovider", "-o", f"pythonpath={ROOT / 'tests'}"]
    files = [ROOT / f"tests/kernels/test_{name}.py" for name in names]
    return project.run(project.python, "-B", "-m", "pytest", *options, *files).ok(" passed")


def test_the_oldest_torch(inside):
    passes(inside("oldest"), "backend_collectives", "backend_faults", "backend_models")


def test_the_oldest_torch_that_shards_on_cpus(inside):
    result = passes(inside("fsdp2"), "backend_collectives", "backend_models", "adam_compiled")
    assert "skipped" not in result.output


def test_adam_under_inductor(inside):
    project = inside("newest")
    project.env["OPBUILDER_TEST_COMPILER"] = "inductor"
    passes(project, "adam_compiled")


# The newest finds the backend by the package's entry point, with no import of ours.
@pytest.mark.parametrize(("name", "options"), [("newest", []), ("fsdp2", ["--import"])])
def test_a_tensor_parallel_llama(inside, name, options, tmp_path):
    project, script = inside(name), Path(__file__).with_name("trainers") / "with_transformers.py"
    result = project.run(project.python, "-B", script, "store", *options, cwd=tmp_path)
    result.ok("rank 0 matches", "rank 1 matches")
