"""toolchains/conda.cmake."""

from support import mocks
from support.project import TOOLCHAIN

FILES = {"m.cpp": mocks.MODULE, "k.cu": "__global__ void kernel() {}"}


def test_a_project_that_names_cuda_gets_our_choices(cuda, folder, real_toolkit):
    wrong = mocks.toolkit(folder / "wrong", "10.2")
    cuda.env.update(PATH=f"{wrong}/bin:/usr/bin:/bin", CUDACXX=wrong / "bin/nvcc")
    cuda.env.update(CUDAHOSTCXX=mocks.compiler(folder / "g++", 99), TORCH_CUDA_ARCH_LIST="8.6")
    cuda.options = ["--toolchain", TOOLCHAIN]
    body = """
    add_library(plain STATIC k.cu)
    find_package(OpBuilder REQUIRED COMPONENTS CUDA)
    add_torch_extension(m SOURCES m.cpp k.cu)
    """
    cuda.write(body, "C CXX CUDA", FILES).configure().ok("passing over CUDAHOSTCXX")
    plain = cuda.flags("k.cu", "plain")
    assert plain[0] == f"{real_toolkit[0]}/bin/nvcc" and "sm_86" in " ".join(plain)
    cuda.env["NVCC_APPEND_FLAGS"] = "-ccbin=/no/such/g++"
    cuda.build().ok()
    cuda.execute("import m").ok()
    assert "identification" not in cuda.configure().ok().output


def test_no_toolkit_stops_only_the_projects_that_need_one(isolated, conda, folder):
    isolated.python = conda.add_torch(cuda="12.6").python
    mocks.compiler(conda.prefix / "bin" / mocks.CONDA_CXX, 12)
    isolated.env["PATH"] = f"{mocks.toolkit(folder / 'wrong', '13.0')}/bin:/usr/bin:/bin"
    isolated.options += ["--toolchain", TOOLCHAIN]
    isolated.write("").configure().ok("(from the environment)")
    isolated.write("", "CXX CUDA").configure("--fresh").fails("no CUDA toolkit fits", "cuda-nvcc")


def test_a_chosen_cxx_compiler_stands(cpu, folder):
    chosen = mocks.compiler(folder / "g++-10", 10)
    cpu.write("show(CMAKE_CXX_COMPILER)")
    result = cpu.configure("--toolchain", TOOLCHAIN, f"-DCMAKE_CXX_COMPILER={chosen}").ok()
    assert result.value("CMAKE_CXX_COMPILER") == str(chosen)
