"""Projects that mix OpBuilder with CMake's ordinary ways."""

import pytest
from support import mocks
from support.project import write

FIND = "find_package(OpBuilder REQUIRED)\n"
FIND_CUDA = "find_package(OpBuilder REQUIRED COMPONENTS CUDA)\n"
KERNEL = "__global__ void kernel() {}\nvoid launch() { kernel<<<1, 1>>>(); }\n"
FILES = {"m.cpp": mocks.MODULE, "k.cu": KERNEL, "use.cpp": "void launch();\nvoid f() { launch(); }"}


def test_the_nvcc_that_the_project_enabled_is_the_one_judged(cuda, conda, real_toolkit):
    mocks.toolkit(conda.add_torch(cuda="10.1").prefix, "10.1", mocks.TARGET, max_gcc=99)
    cuda.python = conda.python
    cuda.env["CUDACXX"] = f"{real_toolkit[0]}/bin/nvcc"
    body = "find_package(CondaCUDA REQUIRED)\nenable_language(CUDA)\ninclude(TorchExtension)"
    cuda.write(body).configure().fails("chosen with CMAKE_CUDA_COMPILER", "built with CUDA 10.1")


def test_the_three_modules_together(cuda):
    body = """
    find_package(CondaCUDA REQUIRED COMPONENTS nvcc)
    set(CMAKE_CUDA_COMPILER "${CondaCUDA_NVCC_EXECUTABLE}")
    include(SelectHostCompiler)
    opbuilder_select_host_compiler(CMAKE_CUDA_HOST_COMPILER)
    enable_language(CUDA)
    include(TorchExtension)
    add_torch_extension(m SOURCES m.cpp k.cu CUDA_ARCHITECTURES 8.0)
    """
    cuda.write(body, files=FILES).configure().ok()
    cuda.build().ok()


def test_check_language_makes_no_choice(cuda, real_toolkit):
    cuda.env["CUDACXX"] = f"{real_toolkit[0]}/bin/nvcc"
    cuda.write(f"include(CheckLanguage)\ncheck_language(CUDA)\n{FIND_CUDA}")
    cuda.configure().ok("(from CUDACXX)")


def test_two_toolkits_that_conflict(cuda, folder, real_toolkit):
    options = f"-DCUDAToolkit_ROOT={mocks.toolkit(folder / 'other', '10.2')}"
    compiler = f"-DCMAKE_CUDA_COMPILER={real_toolkit[0]}/bin/nvcc"
    cuda.write(FIND_CUDA).configure(options, compiler).fails("two toolkits were chosen")


def test_a_bad_ambient_list_that_no_target_needs(cuda):
    cuda.env.update(TORCH_CUDA_ARCH_LIST="3.0;8.0", CUDAFLAGS="-ccbin=/no/such/g++")
    body = FIND_CUDA + "add_torch_extension(m SOURCES m.cpp k.cu CUDA_ARCHITECTURES 8.0)"
    cuda.write(body, files=FILES).configure().ok("passing over TORCH_CUDA_ARCH_LIST")
    assert "-ccbin=/no/such/g++" not in cuda.flags("k.cu")


def test_an_ordinary_cuda_library_in_torchs_spelling(cuda):
    body = """
    add_library(k STATIC k.cu)
    set_property(TARGET k PROPERTY POSITION_INDEPENDENT_CODE ON)
    add_torch_extension(m SOURCES m.cpp use.cpp LIBRARIES k)
    """
    cuda.write(FIND_CUDA + body, files=FILES).configure("-DCMAKE_CUDA_ARCHITECTURES=8.6").ok()
    cuda.build().ok()


def test_a_word_in_the_users_arch_flag_reaches_the_device_link(cuda):
    body = "add_torch_extension(m SOURCES m.cpp k.cu CUDA_OPTIONS -rdc=true -arch=all-major)"
    cuda.write(FIND_CUDA + body, files=FILES).configure().ok()
    (link,) = [line for line in cuda.build("-v").ok().output.splitlines() if " -dlink " in line]
    assert "code=sm_90" in link


@pytest.mark.parametrize(
    "line", ["set(CMAKE_CXX_FLAGS -std=c++14)", "add_compile_options(-std=c++14)"]
)
def test_a_standard_in_the_projects_flags_is_raised(cpu, line):
    files = {"m.cpp": 'static_assert(__cplusplus >= 201703L, "");'}
    cpu.write(f"{line}\n{FIND}add_torch_library(m STATIC SOURCES m.cpp)", files=files)
    cpu.configure("-Wno-error=dev").ok("raised C++14 to C++17")
    cpu.build().ok()


def test_names_are_looked_up_in_the_targets_own_directory(cpu, folder):
    library = mocks.library(folder / "prefix/lib/libextra.so")
    body = f"""
    list(APPEND CMAKE_PREFIX_PATH [[{folder / "prefix"}]])
    add_torch_extension(m SOURCES ../m.cpp LIBRARIES extra later)
    add_library(later INTERFACE IMPORTED)
    """
    write(cpu.source / "sub/CMakeLists.txt", body)
    cpu.write(FIND + "add_subdirectory(sub)", files=FILES).configure().ok()
    cpu.build("-v").ok(library)


def test_a_program_starts_when_the_compiler_searches_torchs_folder(cpu, tmp_path):
    # CMake cannot read a folder with a space out of the compiler's output.
    pip = mocks.Environment(tmp_path / "venv").add_torch()
    cpu.python, cpu.env["LIBRARY_PATH"] = pip.python, pip.torch / "lib"
    body = "add_executable(tool tool.cpp)\ntarget_link_libraries(tool OpBuilder::Torch)"
    cpu.write(FIND + body, files={"tool.cpp": "int main() {}"}).configure().ok()
    cpu.build().ok()
    cpu.run(cpu.binary / "tool").ok()


def test_things_that_would_pass_in_silence_get_a_warning(cuda):
    body = "add_torch_extension(m SOURCES m.cpp k.cu $<1:plain.c> DEFINITIONS WITH_CUDA)"
    cuda.write(FIND_CUDA + body, files={**FILES, "plain.c": ""})
    cuda.configure().ok("write -DWITH_CUDA", "plain.c will be skipped")
