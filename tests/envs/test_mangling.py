"""New Clangs with a torch whose GCC gave const_data_ptr<T>() another name than they would."""

import pytest
from support import environments, mocks
from support.device_code import codes
from support.project import TOOLCHAIN, write

USES = """
#include <ATen/core/TensorBase.h>
const float* {}(const at::TensorBase& x) {{ return x.const_data_ptr<float>(); }}
"""
TENSOR = """
#include <type_traits>
namespace at {
struct TensorBase {
  template <class T, std::enable_if_t<!std::is_const<T>::value, int> = 0>
  const T* const_data_ptr() const;
};
}
"""
FILES = {
    "m.cpp": mocks.MODULE + USES.format("on_host"),
    "k.cu": USES.format("for_kernel") + "__global__ void kernel() {}",
}
thorough = pytest.mark.thorough


@pytest.fixture
def clang():
    return environments.get("clang20") / "bin/clang++"


@pytest.fixture
def drifted(project):
    environments.get("peer")
    project.python = environments.get("drifted") / "bin/python"
    return project


def loads(project, library):
    project.execute(f"import ctypes, torch; ctypes.CDLL({str(library)!r})").ok()


@pytest.mark.parametrize("torchs_compiler", ["/usr/bin/g++", "/usr/bin/clang++-19"])
def test_the_names_are_those_of_torchs_own_compiler(cpu, pip, torchs_compiler):
    write(pip.torch / "include/ATen/core/TensorBase.h", TENSOR)
    definition = f"""{TENSOR}
    template <> const float* at::TensorBase::const_data_ptr<float>() const {{ return nullptr; }}
    """
    mocks.library(pip.torch / "lib/libtorch_cpu.so", definition, cxx=torchs_compiler)
    body = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp NO_OPENMP)"
    cpu.write(body, files=FILES)
    cpu.configure("-DCMAKE_CXX_COMPILER=/usr/bin/clang++-19").ok()
    cpu.build().ok()
    cpu.execute("import m; print(m.value())").ok("default")


@thorough
def test_as_the_cuda_compiler_and_the_cxx_compiler(drifted, clang):
    body = """
    find_package(OpBuilder REQUIRED COMPONENTS CUDA)
    add_torch_extension(m SOURCES m.cpp k.cu)
    """
    compilers = [f"-DCMAKE_{language}_COMPILER={clang}" for language in ("CXX", "CUDA")]
    drifted.write(body, files=FILES).configure(*compilers, "-DCMAKE_CUDA_ARCHITECTURES=90").ok()
    drifted.build().ok()
    drifted.execute("import m; print(m.value())").ok("default")
    assert codes(drifted.module()) == "compute_90 sm_90"


@thorough
def test_in_the_jit_loader(drifted, clang):
    source = write(drifted.source / "m.cpp", FILES["m.cpp"])
    drifted.env["CXX"] = clang
    code = f"import opbuilder; print(opbuilder.load('m', [{str(source)!r}], verbose=True).value())"
    _, env = drifted.opbuilder_command("run")
    drifted.env.update(env, PYTHONPATH=TOOLCHAIN.parents[1] / "python")
    drifted.run(drifted.python, "-B", "-c", code).ok("Clang 20", "default")


@thorough
def test_under_run(drifted, clang, folder):
    write(folder / "m.cpp", USES.format("on_host"))
    drifted.env.update(CXX=clang, FORCE_CUDA="0")
    include = mocks.Environment(environments.get("drifted")).torch / "include"
    script = '$CXX -std=c++17 -fPIC -shared "-I$0" m.cpp "-L$0/../lib" -ltorch_cpu -o m.so'
    drifted.under_run("sh", "-c", script, include, cwd=folder).ok("Clang 20")
    loads(drifted, folder / "m.so")


@thorough
@pytest.mark.parametrize(("name", "compiler"), [("drifted", "clang20"), ("newest", "clang")])
def test_with_find_package_torch_and_an_nvcc_that_needs_gcc(drifted, name, compiler):
    drifted.python = environments.get(name) / "bin/python"
    clang = environments.get(compiler) / "bin/clang++"
    body = """
    find_package(Torch REQUIRED)
    add_library(ops SHARED ops.cpp k.cu)
    target_link_libraries(ops ${TORCH_LIBRARIES})
    """
    drifted.env["TORCH_CUDA_ARCH_LIST"] = "8.0"
    drifted.write(body, files={**FILES, "ops.cpp": USES.format("on_host")})
    drifted.configure("--toolchain", TOOLCHAIN, "-Wno-dev", f"-DCMAKE_CXX_COMPILER={clang}").ok()
    drifted.build().ok()
    loads(drifted, drifted.binary / "libops.so")
