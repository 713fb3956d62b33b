"""The table in docs/support.md: each package installs with one command, and nothing else."""

import contextlib
import shutil

import pytest
from support import environments, foreign, packages

SMALLER = [
    packages.TORCHSORT,
    packages.DEEPSPEED,
    "sam2==1.1.0",
    "causal-conv1d==1.7.0",
    packages.SCATTER,
    "torch-cluster==1.6.3",
]
LARGER = [
    "gsplat==1.5.3",
    "mamba-ssm==2.3.2.post1",
    "torch-sparse==0.6.18",
    "mmcv==2.2.0",
    "natten==0.21.7",
    "flash-attn==2.8.3.post2",
]
ARCH = "--arch", "9.0"


@contextlib.contextmanager
def entered(project, name, tmp_path):
    if name == "drifted":
        yield packages.in_a_venv(packages.drifted(project), tmp_path / "venv")
        return
    with environments.copy_of("newest", "others") as prefix:
        project.python = prefix / "bin/python"
        yield packages.online(project)


@pytest.mark.parametrize(
    ("name", "package"),
    [*(("drifted", package) for package in SMALLER), *(("newest", p) for p in SMALLER + LARGER)],
)
def test_one_command(project, tmp_path, name, package):
    command = "install", *ARCH, package
    with entered(project, name, tmp_path):
        if name == "drifted" and package.startswith("sam2"):
            # PyPI's torchvision does not load with conda's torch, and has no source package.
            project.opbuilder(*command).fails("no wheel of torchvision fits")
            command += ("--no-deps",)
        print(project.opbuilder(*command).ok("with GPU code for sm_90").output)


def test_one_that_no_mend_can_build(project, tmp_path):
    with entered(project, "newest", tmp_path):
        result = project.opbuilder("install", *ARCH, "MinkowskiEngine==0.5.4")
        assert "CUDA 11.8" in result.fails("cannot be built with torch").fix


def test_a_missing_toolchain_is_fetched_on_request(project, tmp_path):
    with entered(packages.only_torch(project), "newest", tmp_path):
        project.opbuilder("install", *ARCH, "six").ok("from a prebuilt wheel")
        project.opbuilder("install", *ARCH, packages.TORCHSORT).fails("Or add --provision")
        result = project.opbuilder("install", *ARCH, "--provision", packages.TORCHSORT)
        result.ok("with GPU code for sm_90")


def test_ccache_is_fetched_on_request(project, tmp_path):
    foreign.project(project.source)
    with entered(project, "newest", tmp_path):
        if shutil.which("ccache", path=project.env["PATH"]):
            pytest.skip("needs a machine without ccache")
        project.opbuilder("install", *ARCH, "--provision", project.source).ok("installed demo")
    assert list((tmp_path / "cache").glob("objects/ccache-1/?/?/*"))
