"""The package that builds run, in an interpreter that does not have OpBuilder."""

import json
import shutil
import sys

import pytest
from opbuilder import _runtime
from opbuilder._runtime import failures
from support.project import run, write


@pytest.mark.parametrize("options", [["-B", "-S"], ["-B", "-S", "-I"]])
def test_it_runs_alone_and_hides_none_of_the_users_modules(folder, options):
    copy = shutil.copytree(_runtime.FOLDER, folder / "parent/_runtime")
    write(copy.parent / "__init__.py", "raise SystemExit('the parent was imported')")
    result = run(sys.executable, *options, copy / "__main__.py", "locate", "cache", cwd=folder)
    facts = json.loads(result.ok().output)
    assert facts["missing"] == "cache"
    assert not {str(copy), str(copy.parent)} & set(facts["path"])


def test_it_needs_only_the_standard_library(folder):
    copy = shutil.copytree(_runtime.FOLDER, folder / "alone")
    # The build asks for stubs only where pybind11-stubgen is installed.
    names = {path.stem for path in copy.glob("[a-z]*.py")} - {"stubs"}
    code = f"import sys; sys.path.append(sys.argv[1]); from alone import {', '.join(names)}"
    assert "probe" in names
    run(sys.executable, "-B", "-S", "-I", "-c", code, folder).ok()


@pytest.mark.parametrize(
    ("name", "part", "belongs"),
    [
        ("cublasNewer", "cublas", True),
        ("cublasLtMatmul", "libcublasLt.so.12", True),
        ("__cudaLaunchKernel", "cudart", True),
        ("libcudart.so.12", "nvidia-cuda-runtime-cu12", True),
        ("__nvJitLinkAddData_12_1", "nvidia-nvjitlink-cu12", True),
        ("libnvrtc.so.13", "nvidia-cuda-nvrtc", True),
        ("libcuda.so.1", "cudart", False),
        ("cudnnCreate", "cudart", False),
        ("malloc", "libm.so.6", False),
        ("f", "", False),
    ],
)
def test_which_library_a_failure_is_laid_to(name, part, belongs):
    assert failures.belongs_to(name, part) == belongs
