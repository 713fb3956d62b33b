"""Other people's packages, built from their pinned sources on PyPI."""

import os
import re
import shutil
from pathlib import Path

from support import environments
from support.project import dynamic

TORCHSORT, SCATTER, DEEPSPEED = "torchsort==0.1.10", "torch-scatter==2.1.2", "deepspeed==0.20.3"
DEEPSPEED_NEEDS = "einops hjson msgpack numpy packaging psutil py-cpuinfo pydantic tqdm"
ONE_ARCHITECTURE = ("--arch", "8.0")

FUSED_ADAM = """
from deepspeed.ops.op_builder import FusedAdamBuilder
print("built", FusedAdamBuilder().load().__file__)
"""


def online(project):
    """Gives the project the caller's mirror, proxy and certificate settings."""
    wanted = r"PIP_.*|.*_(PROXY|CA_BUNDLE)|SSL_CERT_.*|CONDA_CHANNEL_ALIAS|CONDARC"
    project.env.update({k: v for k, v in os.environ.items() if re.fullmatch(wanted, k, re.I)})
    return project


def drifted(project):
    """Activated, beside a toolkit of another major version."""
    environments.get("peer")
    return online(environments.activate(project, environments.get("drifted")))


def in_a_venv(project, venv):
    """One over its environment, which other tests share."""
    project.run(project.python, "-m", "venv", "--system-site-packages", venv).ok()
    project.python = venv / "bin/python"
    (project.binary,) = venv.glob("lib/*/site-packages")
    project.env.update(VIRTUAL_ENV=venv, PATH=f"{venv}/bin:{project.env['PATH']}")
    return project


def only_torch(project):
    """A venv on a machine with no toolkit and no compiler."""
    project.python = environments.get("newest") / "bin/python"
    del project.env["CUDA_HOME"]
    project.env["PATH"] = "/usr/bin:/bin"
    return online(environments.hide(project, compilers=True))


def pip_install(project, requirement):
    """The command. It installs beside the project, since other tests share the environment."""
    options = "-v --no-build-isolation --no-cache-dir --no-deps --no-binary :all: --upgrade"
    target = "--target", project.binary
    return project.python, "-m", "pip", "install", *options.split(), *target, requirement


def forget_opbuilder(project):
    project.opbuilder("cache", "clear").ok()
    cache = Path(project.env["OPBUILDER_CACHE_DIR"])
    assert not [*cache.glob("views/*"), *cache.glob("provisioned/*")]


def check_device_code(project, binary):
    """It must hold code for the one architecture, and name no folder that may go away."""
    project.opbuilder("explain", binary, "--gpu", "8.0").ok("GPU code for sm_80")
    rpath = " ".join([*dynamic(binary, "RPATH"), *dynamic(binary, "RUNPATH")])
    assert not re.search(r"/(views|provisioned|peer|stubs)\b", rpath), rpath


def build(project, requirement):
    shutil.rmtree(project.binary, ignore_errors=True)
    result = project.under_run(*pip_install(project, requirement), options=ONE_ARCHITECTURE).ok()
    assert "nvcc was never called" not in result.output


def check_torchsort(project):
    check_device_code(project, project.module("isotonic_cuda", project.binary / "torchsort"))
    project.execute(
        """
        import torch, torchsort, torchsort.isotonic_cuda
        ranks = torchsort.soft_rank(torch.tensor([[3.0, 1.0, 2.0]]), regularization_strength=1e-3)
        assert ranks.round().tolist() == [[3, 1, 2]]
        """
    ).ok()
