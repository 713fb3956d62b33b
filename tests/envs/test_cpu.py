"""conda-forge's CPU torch 2.14, which needs C++20 and keeps its headers in the prefix."""

from support import checks, environments


def test_activated_with_cmake_4(project):
    prefix = environments.get("cpu")
    environments.activate(project, prefix).cmake = prefix / "bin/cmake"
    project.example("cpu").configure().ok("(from CONDA_PREFIX)", "C++20")
    project.build().ok()
    project.run_example().ok("softsign matches torch")


def test_not_activated_with_cmake_3_25_and_makefiles(project):
    project.python = environments.get("cpu") / "bin/python"
    project.cmake = environments.get("cmake3.25") / "bin/cmake"
    project.generator = "Unix Makefiles"
    project.env["CONDA_PREFIX"] = environments.get("gcc14")
    checks.check_shares_torchs_runtimes(project)
