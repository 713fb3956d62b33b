"""Sources and assertions that the tests with a real torch share."""

from support.project import dynamic

ONE_ARCHITECTURE = "-DCMAKE_CUDA_ARCHITECTURES=80-real"

# The widest of torch's CUDA headers, which needs cuBLAS, cuSPARSE and cuSOLVER.
USES_CONTEXT = """
#include <ATen/cuda/CUDAContext.h>
__global__ void fill(float* x) { *x = 1; }
void launch_fill(float* x) { fill<<<1, 1, 0, at::cuda::getCurrentCUDAStream()>>>(x); }
"""

PROBES = """
#include <ATen/Parallel.h>
#include <torch/csrc/utils/pybind.h>
#include <atomic>
#include <torch/csrc/distributed/c10d/Store.hpp>

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("keys", [](c10d::Store& store) { return store.getNumKeys(); });
  m.def("chunks", [] {
    std::atomic<int> chunks{0};
    at::parallel_for(0, 1 << 20, 1, [&](int64_t, int64_t) { ++chunks; });
    return chunks.load();
  });
}
"""


def check_shares_torchs_runtimes(project, arguments=""):
    """A module must use torch's own pybind11 registry and OpenMP thread pool."""
    body = f"find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp {arguments})"
    project.write(body, files={"m.cpp": PROBES}).configure().ok()
    project.build().ok()
    project.execute(
        """
        import re, torch
        def runtimes():
            return set(re.findall(r"/\\S*/lib[gi]?omp[^/\\s]*", open("/proc/self/maps").read()))
        before = runtimes()
        import m
        assert runtimes() == before
        for threads in (1, 2):
            torch.set_num_threads(threads)
            assert m.chunks() == threads
        store = torch.distributed.HashStore()
        store.set("key", "value")
        assert m.keys(store) == 1
        """
    ).ok()


def check_program(project, *options):
    """An ordinary executable must link torch, and start with no variable set."""
    body = """
    find_package(OpBuilder REQUIRED)
    add_executable(tool tool.cpp)
    target_link_libraries(tool PRIVATE OpBuilder::Torch)
    """
    code = """
    #include <ATen/ops/ones.h>
    #include <iostream>
    int main() { std::cout << "sum " << at::ones({3}).sum().item().toInt(); }
    """
    project.write(body, files={"tool.cpp": code}).configure(*options).ok()
    project.build().ok()
    project.run("/usr/bin/env", "-i", project.binary / "tool").ok("sum 3")


def check_cuda_example(project, major):
    """Builds the configured CUDA example, and checks it against torch's CUDA major."""
    project.build().ok()
    assert project.record["toolkit"]["version"].startswith(f"{major}.")
    assert f"libcudart.so.{major}" in dynamic(project.module(), "NEEDED")
    assert not [entry for entry in dynamic(project.module(), "RPATH") if "stubs" in entry]
    project.run_example().ok("axpy matches torch")


def add_source(project, name, code, arguments=""):
    """Adds a file, and further arguments, to the extension of a copied example."""
    (project.source / name).write_text(code)
    lists = project.source / "CMakeLists.txt"
    head, _, _ = lists.read_text().rpartition(")")
    lists.write_text(f"{head} {name} {arguments})\n")
