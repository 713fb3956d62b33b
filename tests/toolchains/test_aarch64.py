"""toolchains/aarch64.cmake, and Arm's toolkit layouts."""

import platform

import pytest
from support import cross, libtorch, mocks
from support.project import ROOT, write

TOOLCHAIN = "--toolchain", ROOT / "toolchains/aarch64.cmake"
SYSTEM = "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"
FIND = "find_package(CondaCUDA REQUIRED)\nshow(CondaCUDA_INCLUDE_DIRS)"

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")


def toolkit(root, *targets):
    """As NVIDIA installs it: the build machine's files, with cross packages beside them."""
    mocks.toolkit(root, "12.6", mocks.TARGET, math=False)
    (root / "include").symlink_to(root / mocks.TARGET / "include")
    (root / "lib64").symlink_to(root / mocks.TARGET / "lib")
    for target in targets:
        folder = mocks.toolkit(root / "targets" / target, "12.6", math=False, nvcc=False)
        mocks.library(folder / "lib/libcudart.so.12", cxx=cross.compiler("aarch64"))
    return root


def test_a_program_runs_under_the_emulator(project, pip, folder):
    root = libtorch.mock(folder / "libtorch", compiler=cross.compiler("aarch64"))
    cross.emulator("aarch64")
    body = """
    find_package(OpBuilder REQUIRED)
    add_executable(app app.cpp)
    target_link_libraries(app OpBuilder::Torch)
    add_custom_target(try COMMAND app)
    """
    code = (
        '#include <ATen/ATen.h>\n#include <cstdio>\nint main() { printf("<%d>", torch_answer()); }'
    )
    # Neither this machine's torch nor its compiler may be taken.
    project.python, project.env["CXX"] = pip.add_torch().python, "/usr/bin/c++"
    project.write(body, files={"app.cpp": code})
    project.configure(*TOOLCHAIN, f"-DTorch_DIR={root}").ok("passing over CXX", "for x86_64")
    project.build("--target", "try").ok("<42>")


def test_doctor_follows_the_toolchain_file(project, pip, folder):
    compiler = cross.compiler("aarch64")
    project.python = pip.add_torch().python
    project.env["Torch_DIR"] = libtorch.mock(folder / "libtorch", compiler=compiler)
    project.env["CMAKE_TOOLCHAIN_FILE"] = TOOLCHAIN[1]
    project.opbuilder("doctor").ok("aarch64-linux-gnu-g++", "your libraries: CPU only")


def test_a_torch_for_another_cpu_is_refused(project, pip, folder):
    root = libtorch.mock(folder / "libtorch", compiler=cross.compiler("aarch64"))
    project.write("find_package(OpBuilder REQUIRED)", "NONE")
    result = project.configure(f"-DTorch_DIR={root}")
    assert "aarch64.cmake" in result.fails("for aarch64, but the build is for x86_64").fix
    project.python = pip.add_torch().python
    result = project.configure("--fresh", *TOOLCHAIN)
    assert "-DTorch_DIR" in result.fails("for x86_64, but the build is for aarch64").fix


@pytest.mark.parametrize(
    ("present", "hint", "chosen"),
    [
        ("sbsa-linux aarch64-linux", "", "sbsa-linux"),
        ("aarch64-linux", "", "aarch64-linux"),
        ("sbsa-linux aarch64-linux", "-DOPBUILDER_CUDA_TARGET=aarch64-linux", "aarch64-linux"),
        ("sbsa-linux aarch64-linux", "-DCMAKE_SYSROOT={}/jetson", "aarch64-linux"),
    ],
)
def test_the_targets_cpu_picks_one_folder(isolated, folder, present, hint, chosen):
    root = isolated.env["CUDA_HOME"] = toolkit(folder / "cuda", *present.split())
    write(folder / "jetson/etc/nv_tegra_release", "")
    result = isolated.write(FIND, "NONE").configure(*SYSTEM, *filter(None, [hint.format(folder)]))
    assert result.ok().value("CondaCUDA_INCLUDE_DIRS") == f"{root}/targets/{chosen}/include"
    library = isolated.record["toolkit"]["components"]["cudart"]["library"]
    assert library == f"{root}/targets/{chosen}/lib/libcudart.so.12"


def test_the_build_machines_runtime_is_never_taken(isolated, folder):
    isolated.env["CUDA_HOME"] = toolkit(folder / "cuda")
    isolated.write(FIND, "NONE").configure(*SYSTEM).fails("has no runtime for aarch64", "Fix:")
    isolated.configure("-DOPBUILDER_CUDA_TARGET=orin").fails("orin is no CUDA target", "Fix:")
