"""A real Clang as the CUDA compiler."""

import pytest
from support import environments, mocks
from support.device_code import codes
from support.jit import Jit
from support.project import ROOT, dynamic

BODY = """
find_package(OpBuilder REQUIRED COMPONENTS CUDA)
add_torch_extension(m SOURCES m.cpp k.cu {})
show(OpBuilder_BACKEND)
"""
FILES = {
    "m.cpp": mocks.MODULE,
    "k.cu": "__global__ void kernel(float* x) { *x = sinf(*x); }",
    "caller.cu": "__device__ int one();\n__global__ void caller(int* x) { *x = one(); }",
    "one.cu": "__device__ int one() { return 1; }",
}
thorough = pytest.mark.thorough


@pytest.fixture
def clang():
    return environments.get("clang") / "bin/clang++"


@pytest.fixture
def light(project, pip):
    """A mock torch, whose headers compile at once."""
    project.python = pip.add_torch(cuda="13.0").python
    project.env["TORCH_CUDA_ARCH_LIST"] = "8.0"
    return project


def has_code_for(project, binary, *gpus):
    for gpu in gpus:
        project.opbuilder("explain", binary, "--gpu", gpu).ok(f"sm_{gpu.replace('.', '')}")


@thorough
@pytest.mark.parametrize("name", ["newest", "drifted"])
def test_the_cuda_example_with_the_toolchain_file(project, clang, name):
    project.python = environments.get(name) / "bin/python"
    project.env.update(CONDA_ENVS_PATH=clang.parents[2], TORCH_CUDA_ARCH_LIST="8.0")
    project.example("cuda").configure("--toolchain", ROOT / "toolchains/clang.cmake").ok()
    assert project.record["host_compiler"]["id"] == "Clang"
    project.build().ok()
    project.run_example().ok("axpy matches torch on cpu")
    has_code_for(project, project.module(), "8.0")
    assert not [folder for folder in dynamic(project.module(), "RPATH") if "/clang/" in folder]


@pytest.mark.parametrize("generator", ["Ninja", pytest.param("Unix Makefiles", marks=thorough)])
def test_nvccs_flags_and_device_linking(light, pip, generator):
    light.generator, clang = generator, "/usr/bin/clang++-19"
    toolkit = light.env["CUDA_HOME"] = environments.get("drifted")
    pip.add_torch(cuda="12.6", loads=[toolkit / "lib/libcudart.so.12"])
    options = "-Xptxas -v --use_fast_math --expt-extended-lambda -Xcompiler -Wall -lineinfo"
    more = f"caller.cu one.cu SEPARABLE_COMPILATION CUDA_OPTIONS {options} CUDA_ARCHITECTURES 80 90"
    result = light.write(BODY.format(more), files=FILES).configure(f"-DCMAKE_CUDA_COMPILER={clang}")
    assert result.ok().value("OpBuilder_BACKEND") == "clang"
    light.build().ok("ptxas info")
    light.execute("import m; print(m.value())").ok("default")
    has_code_for(light, light.module(), "8.0", "9.0")


def test_device_linking_is_refused_without_clangs_tools(light, clang):
    light.write(BODY.format("SEPARABLE_COMPILATION"), files=FILES)
    result = light.configure(f"-DCMAKE_CUDA_COMPILER={clang}")
    result.fails("needs llvm-offload-binary and clang-linker-wrapper", "Fix: use a Clang")


def test_the_jit_loader_and_doctor(light, clang, folder):
    light.write("", files=FILES).env["CUDACXX"] = clang
    light.opbuilder("doctor").ok("Clang 23", "your extensions: CPU and CUDA")
    jit = Jit(folder, light.python)
    jit.env.update(CUDACXX=clang, CUDA_HOME="/usr/local/cuda", TORCH_CUDA_ARCH_LIST="8.0")
    sources = [str(light.source / name) for name in ("m.cpp", "k.cu")]
    jit.run(f"print(opbuilder.load('m', {sources}).value())").ok("default")
    (binary,) = [path for path in jit.cache.rglob("m*.so") if "CMakeFiles" not in path.parts][:1]
    assert b"clang version 23" in binary.read_bytes()


def test_a_clang_that_is_too_old_is_passed_over_unless_it_was_chosen(light):
    light.write(BODY.format(""), files=FILES).env["CUDACXX"] = "/usr/bin/clang++-15"
    assert light.configure().ok("passing over CUDACXX").value("OpBuilder_BACKEND") == "nvcc"
    light.build().ok()
    result = light.configure("--fresh", "-DCMAKE_CUDA_COMPILER=/usr/bin/clang++-15")
    result.fails("the compiler in CMAKE_CUDA_COMPILER does not compile for CUDA", "Fix: ")


@thorough
def test_the_printed_command_installs_a_clang_that_fits(light, tmp_path):
    light.write(BODY.format(""), files=FILES).env["HOME"] = tmp_path / "home"
    (tmp_path / "home/.conda").mkdir(parents=True)
    light.options += ["-DOPBUILDER_BACKEND=clang"]
    fix = light.configure().fails("no Clang compiles for CUDA").fix
    environments.run_fix(fix, HOME=tmp_path / "home", MAMBA_ROOT_PREFIX=tmp_path / "root")
    light.configure().ok("(from conda's list of environments)")
    light.build().ok()


def test_a_project_that_names_cuda_and_has_a_plain_program(light, clang):
    body = BODY.format("") + "add_executable(plain main.cu k.cu)"
    files = {**FILES, "main.cu": "int main() { return cudaGetErrorName(cudaSuccess)[0] != 'c'; }"}
    light.write(body, "CXX CUDA", files).env["CUDACXX"] = clang
    light.configure("--toolchain", ROOT / "toolchains/clang.cmake").ok()
    light.build().ok()
    light.run(light.binary / "plain").ok()
    has_code_for(light, light.module(), "8.0")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "compute_90 sm_90"),
        ("CUDA_OPTIONS -gencode arch=compute_80,code=[sm_80,sm_86]", "sm_80 sm_86 sm_90"),
    ],
)
def test_the_architecture_on_the_command_line_is_compiled(light, clang, options, expected):
    del light.env["TORCH_CUDA_ARCH_LIST"]
    light.write(BODY.format(options), files=FILES)
    result = light.configure(f"-DCMAKE_CUDA_COMPILER={clang}", "-DCMAKE_CUDA_ARCHITECTURES=90")
    assert "torch's list" not in result.ok("architectures  90").output
    light.build().ok()
    # Whether Clang adds PTX unasked depends on its release.
    assert [c for c in codes(light.module()).split() if c.startswith("sm") or not options] == (
        expected.split()
    )
