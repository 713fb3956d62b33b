"""PyPI's newest torch, with the CUDA 13 layout."""

import pytest
from support import checks, environments
from support.project import dynamic

pytestmark = pytest.mark.thorough


def test_with_the_system_toolkit_and_cmake_3_25(project):
    prefix = environments.get("newest")
    project.python = prefix / "bin/python"
    project.cmake = environments.get("cmake3.25") / "bin/cmake"
    checks.add_source(project.example("cuda"), "context.cu", checks.USES_CONTEXT)
    project.configure(checks.ONE_ARCHITECTURE).ok("(from CUDA_HOME)")
    checks.check_cuda_example(project, 13)
    assert all(entry.startswith(str(prefix)) for entry in dynamic(project.module(), "RPATH"))


@pytest.fixture
def own_copy():
    with environments.copy_of("newest", "wheels a b \u00e9") as prefix:
        yield prefix


def test_with_only_the_compiler_wheels_that_the_refusal_names(project, own_copy):
    environments.hide(project).python = own_copy / "bin/python"
    project.cmake = environments.get("cpu") / "bin/cmake"
    checks.add_source(
        project.example("cuda"), "context.cu", checks.USES_CONTEXT, "LIBRARIES cublas"
    )
    project.options.append(checks.ONE_ARCHITECTURE)
    environments.run_fix(project.configure().fails("no CUDA toolkit fits", "lacks nvcc").fix)
    project.configure().ok("/nvidia/cu13 (from the environment)")
    checks.check_cuda_example(project, 13)


@pytest.mark.parametrize("ours_first", [True, False])
def test_torchs_own_package_can_stand_beside_ours(project, ours_first):
    prefix = environments.get("newest")
    project.python = prefix / "bin/python"
    project.env["TORCH_CUDA_ARCH_LIST"] = "8.0"
    (torch,) = prefix.glob("lib/*/site-packages/torch")
    calls = ["find_package(Torch REQUIRED)", "find_package(OpBuilder REQUIRED COMPONENTS CUDA)"]
    lists = project.example("cuda").source / "CMakeLists.txt"
    lists.write_text(
        lists.read_text().replace(calls[1], "\n".join(calls[:: -1 if ours_first else 1]))
    )
    project.configure(f"-DCMAKE_PREFIX_PATH={torch}", "-Wno-dev", "-Wno-error=dev").ok()
    checks.check_cuda_example(project, 13)
