"""Every code block of the README, in order, in the drifted environment."""

import re
import shutil

import pytest
from support import packages
from support.project import ROOT, write

BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
EXPECTED = (
    "softsign matches torch",
    "100% tests passed",
    "axpy matches torch on cpu",
    "Nothing blocks a build",
    "should import",
    "installed torchsort",
)


def copy_of_the_checkout(folder):
    """With one test file, since the README's test command is what runs this one."""
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "build", "test_*.py"))
    shutil.copy(ROOT / "tests/toolchains/test_conda.py", folder / "tests/toolchains")
    return folder


@pytest.mark.thorough
def test_the_readme(project, tmp_path):
    clone = copy_of_the_checkout(tmp_path / "clone")
    packages.drifted(project).env.update(
        OPBUILDER_CACHE_DIR=tmp_path / "cache",
        OPBUILDER_BUILD_KERNELS="OFF",
        TORCH_CUDA_ARCH_LIST="8.0",
        PIP_CONSTRAINT=write(tmp_path / "pins.txt", packages.TORCHSORT),
    )
    venv = tmp_path / "venv"
    packages.in_a_venv(project, venv)

    output = ""
    for language, text in BLOCKS:
        if language == "cmake":
            assert text == (ROOT / "examples/cuda/CMakeLists.txt").read_text()
            continue
        program = {"sh": ("sh", "-e"), "python": (project.python,)}[language]
        output += project.run(*program, "-c", text, cwd=clone).ok().output
    assert not [text for text in EXPECTED if text not in output], output
    assert f"install -p {venv}" not in output, "conda cannot install into a venv"
    assert "nvcc was never called" not in output

    packages.forget_opbuilder(project)
    packages.check_torchsort(project)
