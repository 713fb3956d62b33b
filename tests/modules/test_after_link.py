"""The check after linking says the same through Python as through ldd, which serves a libtorch."""

import ctypes.util

import pytest
from support import libtorch, mocks

USES = 'extern "C" int cuUsed();\nint op() { return cuUsed(); }'


@pytest.mark.parametrize("checker", ["python", "ldd"])
@pytest.mark.parametrize(
    ("gone", "expected"),
    [
        ("", ("Cause: nothing that it links defines cuUsed.", "Fix: add the file that defines it")),
        ("libgone.so", ("Cause: no folder on its RPATH holds libgone.so.", "by its full path")),
        # A machine that builds need have no driver.
        ("libcuda.so.1", ()),
        ("libnvidia-ml.so.1", ()),
    ],
    ids=["symbol", "library", "driver", "nvml"],
)
def test_both_agree(project, folder, request, checker, gone, expected):
    if not expected and ctypes.util.find_library(gone[3:-5]):
        pytest.skip("needs a machine with no GPU driver")
    if checker == "python":
        project.python = request.getfixturevalue("pip").add_torch().python
    else:
        project.options.append(f"-DTorch_DIR={libtorch.mock(folder / 'libtorch')}")
    body = "find_package(OpBuilder REQUIRED)\nadd_torch_library(ops SHARED SOURCES ops.cpp)\n"
    if gone:
        library = mocks.library(folder / "lib" / gone, 'extern "C" int cuUsed() { return 1; }')
        # The linker finds it, and the dynamic loader does not.
        body += f"target_link_options(ops PRIVATE LINKER:--no-as-needed [[{library}]])"
    project.write(body, files={"ops.cpp": USES}).configure().ok()
    project.build().fails(*expected) if expected else project.build().ok()
