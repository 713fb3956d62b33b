"""A CMake project that knows nothing of OpBuilder. tests/others has setuptools and JIT builds."""

import pytest
from support import environments, packages
from support.project import TOOLCHAIN, dynamic

LISTS = """
find_package(Torch REQUIRED)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} ${TORCH_CXX_FLAGS}")
add_library(ops SHARED ops.cpp)
if(TARGET torch_cuda)
  target_sources(ops PRIVATE kernel.cu)
endif()
target_link_libraries(ops "${TORCH_LIBRARIES}")
set_property(TARGET ops PROPERTY CXX_STANDARD 17)
"""
FILES = {
    "ops.cpp": """
    #include <ATen/core/Tensor.h>
    #include <torch/library.h>
    TORCH_LIBRARY(plain, m) { m.def("twice", [](const at::Tensor& x) { return x.add(x); }); }
    """,
    "kernel.cu": """
    #include <c10/cuda/CUDAStream.h>
    __global__ void fill(float* x) { *x = 1; }
    void launch(float* x) { fill<<<1, 1, 0, c10::cuda::getCurrentCUDAStream()>>>(x); }
    """,
}
thorough = pytest.mark.thorough


def enter(project, name, activated):
    environments.get("peer")
    if name == "oldest":
        project.env["CONDA_ENVS_PATH"] = environments.get("cuda12.1").parent
    prefix = environments.get(name)
    project.python = prefix / "bin/python"
    project.env["TORCH_CUDA_ARCH_LIST"] = "8.0"
    project.options = []
    project.write(LISTS, files=FILES)
    return environments.activate(project, prefix) if activated else project


def check_library(project):
    library = project.binary / "libops.so"
    # Torch 2.1's package links the driver, which this machine may lack.
    stubs = ["/usr/local/cuda/lib64/stubs/libcuda.so"] * (
        "libcuda.so.1" in dynamic(library, "NEEDED")
    )
    code = f"""
    import ctypes, torch
    [*map(ctypes.CDLL, {stubs})]
    torch.ops.load_library({str(library)!r})
    assert torch.ops.plain.twice(torch.ones(1)).item() == 2
    """
    project.execute(code).ok()
    assert not [f for f in dynamic(library, "R(?:UN)?PATH") if "/peer" in f or "/stubs" in f]
    for stub in stubs:
        project.env["LD_LIBRARY_PATH"] = project.source
        (project.source / "libcuda.so.1").symlink_to(stub)
    if cuda := project.record["torch"]["cuda"]:
        project.opbuilder("explain", library, "--gpu", "8.0").ok("GPU code for sm_80")
        runtimes = {name for name in dynamic(library, "NEEDED") if "cudart" in name}
        assert runtimes <= {f"libcudart.so.{cuda[:2]}"}


@pytest.mark.parametrize(
    ("name", "activated"),
    [
        pytest.param("cpu", True, marks=thorough),
        pytest.param("cpu", False, marks=thorough),
        pytest.param("minimal", True, marks=thorough),
        pytest.param("minimal", False, marks=thorough),
        pytest.param("drifted", True, marks=thorough),
        ("drifted", False),
        pytest.param("newest", False, marks=thorough),
        pytest.param("oldest", False, marks=thorough),
    ],
)
def test_find_package_torch_with_the_toolchain_file(project, name, activated):
    enter(project, name, activated).configure("--toolchain", TOOLCHAIN, "-Wno-dev").ok()
    project.build().ok()
    check_library(project)


@thorough
@pytest.mark.parametrize("name", ["cpu", "minimal", "drifted", "newest"])
def test_find_package_torch_under_run(project, name):
    enter(project, name, activated=False)
    project.under_run("cmake", "-S", project.source, "-B", project.binary).ok()
    packages.forget_opbuilder(project)
    project.build().ok()
    check_library(project)


@thorough
def test_a_library_that_is_really_absent_gets_its_install_command(project):
    enter(project, "minimal", activated=True)
    project.write(f"{LISTS}target_link_libraries(ops CUDA::nvjpeg)", files=FILES)
    result = project.configure("--toolchain", TOOLCHAIN, "-Wno-dev")
    assert "libnvjpeg-dev" in result.fails("CUDA::nvjpeg is needed").fix


@thorough
def test_an_old_torch_with_no_driver_to_link_gets_the_install_command(project):
    environments.hide(enter(project, "oldest", activated=False))
    result = project.configure("--toolchain", TOOLCHAIN, "-Wno-dev")
    assert "cuda-driver-dev" in result.fails("cuda_driver is needed").fix
