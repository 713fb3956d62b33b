"""What docs/support.md says of each package: the bare command, and then the same under run."""

import re
from pathlib import Path

import pytest
from support import packages


@pytest.fixture(params=["drifted", "only_torch"])
def place(request, project):
    getattr(packages, request.param)(project)
    return request.param


def provide(project, place):
    if place == "only_torch":
        project.opbuilder("provision").ok("Nothing is missing")


def test_torchsort(project, place):
    bare = {"drifted": "mismatches the version", "only_torch": "c++"}
    project.run(*packages.pip_install(project, packages.TORCHSORT)).fails(bare[place])
    provide(project, place)
    packages.build(project, packages.TORCHSORT)
    packages.forget_opbuilder(project)
    packages.check_torchsort(project)


def test_torch_scatter(project, place):
    bare = project.run(*packages.pip_install(project, packages.SCATTER))
    if place == "drifted":
        bare.ok()
        assert not [*project.binary.glob("torch_scatter/*_cuda*.so")]
    else:
        bare.fails("c++")
    provide(project, place)
    packages.build(project, packages.SCATTER)
    packages.forget_opbuilder(project)
    folder = project.binary / "torch_scatter"
    for name in ("scatter", "segment_csr", "segment_coo"):
        packages.check_device_code(project, project.module(f"_{name}_cuda", folder))
    project.execute(
        """
        import torch, torch_scatter
        maps = open("/proc/self/maps").read()
        for name in ("version", "scatter", "segment_csr", "segment_coo"):
            assert f"/_{name}_cuda." in maps
        assert torch.ops.torch_scatter.cuda_version() // 1000 == int(torch.version.cuda[:2])
        most, _ = torch_scatter.scatter_max(torch.tensor([1, 5, 2]), torch.tensor([0, 0, 1]))
        assert most.tolist() == [5, 2]
        """
    ).ok()


def test_deepspeeds_fused_adam(project, place):
    project.env.update(DS_ACCELERATOR="cuda", PYTHONPATH=project.binary)
    needs = "install", "-q", "--target", project.binary, *packages.DEEPSPEED_NEEDS.split()
    project.run(project.python, "-m", "pip", *needs).ok()
    project.run(*packages.pip_install(project, packages.DEEPSPEED)).ok()
    command = project.python, "-c", packages.FUSED_ADAM
    bare = {"drifted": "does not match the version", "only_torch": "MissingCUDAException"}
    project.run(*command).fails(bare[place])

    provide(project, place)
    built = project.under_run(*command, options=packages.ONE_ARCHITECTURE).ok()
    assert "nvcc was never called" not in built.output
    binary = Path(re.search(r"^built (.*)", built.output, re.MULTILINE)[1])
    made = binary.stat().st_mtime_ns
    project.under_run(*command, options=packages.ONE_ARCHITECTURE).ok(binary)
    assert binary.stat().st_mtime_ns == made, "the next start compiles nothing"
    packages.forget_opbuilder(project)
    del project.env["PYTHONPATH"]
    # Torch's JIT sets no RPATH, since it loads a module only once torch is there.
    libraries = project.python.parents[1].glob("lib/*/site-packages/[tn]*/**/lib")
    project.env["LD_LIBRARY_PATH"] = ":".join(map(str, libraries))
    packages.check_device_code(project, binary)
    code = "import torch, fused_adam; assert fused_adam.multi_tensor_adam"
    project.execute(code, binary.parent).ok()
