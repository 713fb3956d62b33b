"""explain and torch-index, with real torches."""

from support import environments, mocks
from support.project import run, write

CHECKS = "#include <c10/util/Exception.h>\nvoid check(int x) { TORCH_CHECK(x, x); }\n"
CASTS = """
#include <torch/csrc/autograd/python_variable.h>
PyObject* wrap(const at::Tensor& x) { return THPVariable_Wrap(x); }
"""


def by_hand(folder, name, code, *flags):
    """Builds a module as a hand-written command would, with no RPATH."""
    prefix = environments.get(name)
    (torch,) = prefix.glob("lib/*/site-packages/torch")
    ask = "import sysconfig; print(sysconfig.get_path('include'))"
    python = run(prefix / "bin/python", "-c", ask).output.strip()
    source = write(folder / "m.cpp", code + mocks.MODULE)
    command = ["c++", "-std=c++17", "-shared", "-fPIC", source, "-o", folder / "m.so"]
    command += [f"-I{torch}/include", f"-I{python}", "-DTORCH_EXTENSION_NAME=m", f"-L{torch}/lib"]
    run(*command, "-lc10", *flags).ok()
    return torch


def explained(project, folder, name, error, *expected, code="import torch, m"):
    project.python = environments.get(name) / "bin/python"
    project.execute(code, folder).fails(error)
    return project.opbuilder("explain", "m", cwd=folder).fails(error, *expected)


def test_the_wrong_cxx_abi(project, folder):
    torch = by_hand(folder, "oldest", CHECKS)
    cause = "compiled with _GLIBCXX_USE_CXX11_ABI=1, and libc10.so with 0"
    explained(
        project, folder, "oldest", "undefined symbol: _ZN3c10", cause, torch / "lib/libc10.so"
    )


def test_torch_not_imported_first_and_then_another_torch(project, folder):
    by_hand(folder, "oldest", CHECKS, "-D_GLIBCXX_USE_CXX11_ABI=0")
    explained(project, folder, "oldest", "libc10.so: cannot open", "torch first", code="import m")
    explained(project, folder, "newest", "undefined symbol: _ZN3c10", "_GLIBCXX_USE_CXX11_ABI=0")


def test_libtorch_python_left_out(project, folder):
    by_hand(folder, "oldest", CASTS, "-D_GLIBCXX_USE_CXX11_ABI=0", "-ltorch_cpu")
    cause = "was not linked with libtorch_python.so"
    explained(project, folder, "oldest", "undefined symbol: _Z16THPVariable_Wrap", cause)


def test_sound_modules_of_other_packages(project):
    for name in ("oldest", "newest", "cpu"):
        project.python = environments.get(name) / "bin/python"
        for module in ("torch._C", "numpy.random"):
            project.opbuilder("explain", module).ok("should import")


def test_the_one_module_of_a_package_that_refuses_to_start(project):
    """NumPy 1.26 has a test module that wants an environment variable."""
    project.python = environments.get("oldest") / "bin/python"
    result = project.opbuilder("explain", "numpy.core").fails("cannot load _umath_tests")
    assert result.output.count("will fail") == 1


def test_torch_index_with_and_without_a_toolkit(project):
    project.python = environments.get("newest") / "bin/python"
    project.opbuilder("torch-index").ok("(from CUDA_HOME)", "/whl/cu13")
    environments.hide(project).opbuilder("torch-index").ok("the default, CUDA 13.0", "/whl/cu130")
    project.env["CUDA_VERSION"] = "12.8.1"
    project.opbuilder("torch-index").ok("CUDA_VERSION is 12.8.1", "/whl/cu128")
