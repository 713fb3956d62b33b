"""Adam after `pip install`, built on first use by the oldest torch, with no nvcc in sight."""

from support import environments
from support.project import ROOT, run


def test_a_cuda_torch_with_no_toolkit_gets_the_cpu_optimizer(project, folder):
    project.python = environments.get("oldest") / "bin/python"
    site = folder / "site"
    install = ["-m", "pip", "install", "-q", "--target", site]
    run(project.python, *install, ROOT, "pytest", env=environments.installer_env()).ok()
    environments.hide(project)
    # AUTO is what a machine with a GPU gets.
    project.env.update(PYTHONPATH=site, OPBUILDER_ADAM_CUDA="AUTO")

    # What a parameter on a GPU would meet.
    code = "import opbuilder.optim._kernels as k; print(k.__file__); k.KERNELS.require_cuda('It')"
    project.run(project.python, "-c", code).fails(site, "no CUDA toolkit fits", "Fix: ")

    names = "numerics", "interface", "bad_input", "checkpoints"
    tests = [ROOT / f"tests/kernels/test_adam_{name}.py" for name in names]
    options = ["-q", "-p", "no:cacheprovider", "-o", f"pythonpath={ROOT / 'tests'}"]
    project.env["OPBUILDER_JIT"] = "OFF"
    project.run(project.python, "-B", "-m", "pytest", *options, *tests).ok(" passed")
