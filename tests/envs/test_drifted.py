"""conda-forge's torch 2.5.1, an nvcc 12.6 that rejects its GCC 14, and a peer with GCC 11."""

import pytest
from support import checks, environments
from support.project import TOOLCHAIN, dynamic

EVERYTHING = """
#include <cuda.h>
#include <numa.h>
#include <torch/extension.h>
#include <ATen/cuda/CUDAContext.h>
static_assert(CUDA_VERSION == 12060 && __GNUC__ == 11);
__global__ void fill(at::Half* x) { *x = 1; }
int nodes(at::Half* x) {
  fill<<<1, 1, 0, at::cuda::getCurrentCUDAStream()>>>(x);
  return numa_max_node();
}
"""


@pytest.fixture
def drifted():
    environments.get("peer")
    return environments.get("drifted")


def check_survives_without_peer(project):
    peer = environments.get("peer")
    assert project.record["host_compiler"]["path"].startswith(f"{peer}/")
    assert not [entry for entry in dynamic(project.module(), "RPATH") if "/peer" in entry]
    environments.mount(project, f"mount -t tmpfs none {peer}")
    project.run_example().ok("axpy matches torch")


def test_activated_it_borrows_the_peers_compiler(project, drifted):
    environments.hide(environments.activate(project, drifted), compilers=True)
    checks.add_source(project.example("cuda"), "all.cu", EVERYTHING, "LIBRARIES numa")
    project.configure(checks.ONE_ARCHITECTURE).ok(
        "GCC 14", "too new for nvcc", "a neighbouring conda environment"
    )
    checks.check_cuda_example(project, 12)
    check_survives_without_peer(project)


def test_not_activated_with_the_toolchain_file(project, drifted):
    environments.hide(project, compilers=True).python = drifted / "bin/python"
    project.cmake = environments.get("cpu") / "bin/cmake"
    lists = project.example("cuda").source / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("axpy CXX", "axpy CXX CUDA"))
    project.configure(checks.ONE_ARCHITECTURE, "--toolchain", TOOLCHAIN).ok()
    checks.check_cuda_example(project, 12)
    check_survives_without_peer(project)


@pytest.mark.thorough
def test_not_activated_beside_another_toolkit_and_with_no_loader(project, drifted):
    project.python = drifted / "bin/python"
    checks.add_source(project.example("cuda"), "empty.cpp", "", "NO_LOADER")
    project.configure(checks.ONE_ARCHITECTURE).ok("passing over CUDA_HOME", "cannot cross")
    checks.check_cuda_example(project, 12)


@pytest.mark.thorough
def test_the_numa_example(project, drifted):
    environments.activate(project, drifted).example("numa").configure().ok()
    project.build().ok()
    assert "libnuma.so.1" in dynamic(project.module(), "NEEDED")
    project.run_example().ok("local_zeros gave 1000")


def test_with_only_gcc_14_the_printed_fix_makes_it_build(project, drifted, tmp_path):
    environments.hide(environments.activate(project, drifted), compilers=True).example("cuda")
    ignored = f"{drifted.parent}/peer;{drifted.parent}/minimal"
    project.options += [checks.ONE_ARCHITECTURE, f"-DCMAKE_IGNORE_PATH={ignored}"]
    refusal = project.configure().fails("accepts GCC 6 to 13", "too new for nvcc, and fails anyway")
    # The new environment is found through conda's list in this home.
    project.env["HOME"] = tmp_path / "home"
    (tmp_path / "home/.conda").mkdir(parents=True)
    environments.run_fix(refusal.fix, HOME=tmp_path / "home", MAMBA_ROOT_PREFIX=tmp_path / "root")
    project.configure().ok("GCC 13", "(from conda's list of environments)")
    checks.check_cuda_example(project, 12)


@pytest.mark.thorough
def test_with_only_gcc_14_a_peers_newer_nvcc_serves(project, drifted):
    minimal = environments.get("minimal")
    environments.hide(environments.activate(project, drifted), compilers=True)
    checks.add_source(project.example("cuda"), "context.cu", checks.USES_CONTEXT)
    ignored = f"-DCMAKE_IGNORE_PATH={drifted.parent}/peer"
    project.configure(checks.ONE_ARCHITECTURE, ignored).ok("no host compiler fits it", minimal)
    checks.check_cuda_example(project, 12)
