"""The ways in which the kernels are built and reached, and the example."""

import sys
from pathlib import Path

import pytest
from opbuilder import optim
from support import mocks
from support.project import CMAKE, ROOT, Project, run, with_sources, write

PROGRAM = """
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>
#include <opbuilder/adam.h>

#include <iostream>

int main() {
  const at::Tensor weight = at::ones({100}), step = at::zeros({});
  opbuilder::adam_({weight}, {at::ones({100})}, {at::zeros({100})}, {at::zeros({100})}, {step});
  std::cout << "weight " << weight[99].item<float>() << " after " << step.item<float>() << " step";
}
"""


def python(*arguments, **variables):
    return run(sys.executable, "-B", *arguments, env=with_sources(**variables))


def test_the_example_follows_torchs_loss_curve():
    optim.load_ops()
    python(ROOT / "examples/adam/run.py", OMP_NUM_THREADS="1").ok("the loss follows torch's")


def test_a_cpp_program_calls_the_operator(folder, shared_cache):
    optim.load_ops()
    maps = Path("/proc/self/maps").read_text().splitlines()
    library = next(line[line.index("/") :] for line in maps if "libopbuilder_adam_ops" in line)
    body = f"""
    find_package(OpBuilder REQUIRED)
    add_executable(program main.cpp)
    target_include_directories(program PRIVATE [[{ROOT}/kernels/adam/include]])
    target_link_libraries(program PRIVATE [[{library}]] OpBuilder::Torch)
    """
    project = Project(folder, sys.executable, shared_cache).inherit_environment()
    project.write(body, files={"main.cpp": PROGRAM}).configure().ok()
    project.build().ok()
    project.run(project.binary / "program").ok("weight 0.999 after 1 step")


def test_a_module_from_another_release_is_refused(folder):
    write(folder / "opbuilder_adam.py", "interface = 0")
    code = "import sys; sys.path[0] = sys.argv[1]; import opbuilder.optim as o; o.load_ops()"
    python("-c", code, folder).fails("was built from another release", "Fix: rebuild it")


@pytest.mark.parametrize(
    ("as_subproject", "setting", "built"),
    [(False, None, True), (False, "OFF", False), (True, None, False), (True, "ON", True)],
)
def test_when_the_root_project_builds_the_kernels(cpu, as_subproject, setting, built):
    if as_subproject:
        cpu.write(f"add_subdirectory([[{ROOT}]] opbuilder)")
    else:
        cpu.source = ROOT
    cpu.configure(*[f"-DOPBUILDER_BUILD_KERNELS={setting}"] * bool(setting)).ok()
    plan = cpu.binary / "compile_commands.json"
    assert (plan.exists() and "bindings.cpp" in plan.read_text()) == built
    # The modules install with nothing built.
    installed = [path.name for path in cpu.install().rglob("*")]
    assert ("isa.h" in installed) != as_subproject
    assert not [name for name in installed if "adam" in name]


def test_kernels_that_were_asked_for_need_a_torch(folder):
    interpreter = f"-DPython3_EXECUTABLE={mocks.Environment(folder / 'venv').python}"
    command = [CMAKE, "-S", ROOT, "-B", folder / "build", interpreter]
    env = {"PATH": "/usr/bin:/bin", "HOME": folder}
    run(*command, env=env).ok("leaving out the kernels")
    run(*command, "-DOPBUILDER_BUILD_KERNELS=ON", env=env).fails("torch", "Fix: ")
