"""Builds with a real nvcc and a mock torch."""

import pytest
from support import mocks
from support.project import dynamic, write

FIND = "find_package(OpBuilder REQUIRED COMPONENTS CUDA)\n"
KERNEL = "__global__ void kernel() {}\nvoid launch() { kernel<<<1, 1>>>(); }\n"


def build(project, body, files, *options):
    project.write(FIND + body, files={"m.cpp": mocks.MODULE, **files})
    project.configure("-DCMAKE_CUDA_ARCHITECTURES=80-real", *options).ok()
    return project.build()


def test_half_macros_are_defined_and_minus_u_wins(cuda):
    code = """
    #if !defined(__CUDA_NO_HALF2_OPERATORS__) || defined(__CUDA_NO_HALF_OPERATORS__)
    #error wrong macros
    #endif
    static_assert(OPBUILDER_WITH_CUDA && OPBUILDER_CUDA_BF16);
    """
    options = "CUDA_OPTIONS -U__CUDA_NO_HALF_OPERATORS__ -Xcompiler -Wall -Xcompiler -Wextra"
    build(
        cuda, f"add_torch_extension(m SOURCES m.cpp k.cu {options})", {"k.cu": code + KERNEL}
    ).ok()
    assert "-Xcompiler -Wall -Xcompiler -Wextra" in " ".join(cuda.flags("k.cu"))
    assert any(name.startswith("libcudart.so") for name in dynamic(cuda.module(), "NEEDED"))
    assert not any("stubs" in entry for entry in dynamic(cuda.module(), "RPATH"))


def test_definitions_pass_through_nvccs_shell_as_text(cuda):
    text = "a b;c,d $HOME `id` 'e' >f"
    body = f'add_torch_extension(m SOURCES m.cu DEFINITIONS [[VALUE="{text}\\n"]])'
    build(cuda, body, {"m.cu": mocks.MODULE}).ok()
    assert cuda.execute("import m; print(m.value(), end='')").ok().output == text + "\n"


def test_torchs_cxx20_reaches_nvcc(cuda, pip, real_toolkit):
    if real_toolkit[1].startswith("11."):
        pytest.skip("nvcc 11 has no C++20")
    cuda.python = pip.add_torch(cuda=real_toolkit[1], standard=20).python
    files = {"k.cu": "static_assert(__cplusplus >= 202002L);"}
    build(cuda, "add_torch_extension(m SOURCES m.cpp k.cu)", files).ok()


@pytest.mark.parametrize(
    "body",
    [
        "add_torch_extension(m SOURCES m.cpp a.cu b.cu SEPARABLE_COMPILATION)",
        "add_torch_extension(m SOURCES m.cpp a.cu b.cu CUDA_OPTIONS -rdc=true)",
        "add_torch_library(kernels STATIC SOURCES a.cu b.cu SEPARABLE_COMPILATION)\n"
        "add_torch_extension(m SOURCES m.cpp use.cpp LIBRARIES kernels)",
    ],
)
def test_separable_compilation_despite_an_ambient_host_compiler(cuda, body):
    files = {
        "a.cu": "__device__ int shared() { return 1; }",
        "b.cu": "__device__ int shared();\n" + KERNEL.replace("{}", "{ shared(); }"),
        "use.cpp": "void launch();\nvoid use() { launch(); }",
    }
    cuda.env.update(NVCC_APPEND_FLAGS="-ccbin /no/such/g++", CUDAHOSTCXX="/no/such/g++")
    build(cuda, body, files).ok("device_link")
    cuda.execute("import m").ok()


def test_a_ccbin_that_appears_only_at_build_time_is_passed_over(cuda):
    files = {"k.cu": "static_assert(KEPT);"}
    cuda.write(FIND + "add_torch_library(k STATIC SOURCES k.cu)", files=files).configure().ok()
    cuda.env["NVCC_PREPEND_FLAGS"] = "-ccbin=/no/such/g++"
    cuda.env["NVCC_APPEND_FLAGS"] = "--compiler-bindir /no/such/g++ -DKEPT=1"
    assert "redefinition" not in cuda.build().ok().output


def test_a_missing_driver_is_no_failure_but_hides_none(cuda):
    code = "#include <cuda.h>\nint start() { return cuInit(0); }\n"
    body = "add_torch_extension(m SOURCES m.cpp driver.cpp LIBRARIES cuda)"
    cuda.write(FIND).configure().ok()
    if "cuda_driver" in cuda.record["toolkit"]["missing"]:
        pytest.skip("this toolkit has no stub of libcuda")
    build(cuda, body, {"driver.cpp": code}).ok()
    assert "libcuda.so.1" in dynamic(cuda.module(), "NEEDED")
    assert not any("stubs" in entry for entry in dynamic(cuda.module(), "RPATH"))

    write(cuda.source / "driver.cpp", code + "int gone();\nint use() { return gone(); }")
    cuda.build().fails("nothing that it links defines gone()")


def test_imported_targets_serve_an_ordinary_program(cuda):
    body = """
    add_executable(tool tool.cu)
    target_link_libraries(tool PRIVATE OpBuilder::TorchCUDA OpBuilder::cudart)
    """
    code = '#include <ATen/ATen.h>\n#include <cstdio>\nint main() { std::puts("ran"); }'
    build(cuda, body, {"tool.cu": code}).ok()
    cuda.run(cuda.binary / "tool").ok("ran")


def test_the_module_alone_checks_the_projects_own_cuda(cuda, real_toolkit, pip):
    cuda.env["CUDACXX"] = f"{real_toolkit[0]}/bin/nvcc"
    body = "include(TorchExtension)\nadd_torch_extension(m SOURCES m.cpp k.cu)"
    cuda.write(body, "CXX CUDA", {"m.cpp": mocks.MODULE, "k.cu": KERNEL}).configure().ok()
    cuda.build().ok()

    cuda.python = pip.add_torch(cuda="10.1").python
    cuda.configure().fails("torch was built with CUDA 10.1", "--toolchain")


def test_cmake_identifies_nvcc_once_for_all_build_folders(cuda):
    # A flag of its own, since other tests share the cache.
    cuda.env["CUDAFLAGS"] = "-DIDENTIFIED_ONCE"
    cuda.write("find_package(OpBuilder REQUIRED COMPONENTS CUDA)\nshow(CMAKE_CUDA_COMPILER_ID)")
    cuda.configure().ok("The CUDA compiler identification")
    cuda.binary = cuda.binary.with_name("other")
    result = cuda.configure().ok()
    assert "The CUDA compiler identification" not in result.output
    assert result.value("CMAKE_CUDA_COMPILER_ID") == "NVIDIA"


def test_thrust_serves_host_code_too(cuda):
    code = "#include <thrust/complex.h>\n#include <cuda_fp16.h>\nthrust::complex<float> z;"
    body = "find_package(OpBuilder REQUIRED)\nadd_torch_library(m SHARED SOURCES m.cpp WITH_CUDA)"
    cuda.write(body, files={"m.cpp": code}).configure().ok()
    cuda.build().ok()


@pytest.mark.parametrize("victim", ["nvcc", "its host compiler"])
def test_a_killed_nvcc_is_explained(cuda, folder, victim):
    killer = write(folder.parent / "killer", "#!/bin/sh\nkill -9 $$", executable=True)
    options = ["-DCMAKE_CUDA_ARCHITECTURES=80-real", f"-DCMAKE_CUDA_COMPILER_LAUNCHER={killer}"]
    if victim != "nvcc":
        script = '#!/bin/sh\ncase "$*" in *heavy*) kill -9 $$ ;; esac\nexec /usr/bin/c++ "$@"'
        options[1] = f"-DCMAKE_CUDA_HOST_COMPILER={write(killer, script)}"
    body = """
    find_package(OpBuilder REQUIRED COMPONENTS CUDA)
    add_torch_library(m SHARED SOURCES heavy.cu)
    """
    cuda.write(body, files={"heavy.cu": ""}).configure(*options).ok()
    cuda.build().fails("nvcc was killed", "memory", "MAX_JOBS=1")
