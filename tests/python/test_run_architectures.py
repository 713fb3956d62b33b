"""Under opbuilder run, code runs on each chosen architecture, whichever the project has fixed."""

import shlex
import sys

import pytest
from support import mocks
from support.device_code import KERNEL, NEEDS_AMPERE, NEEDS_HOPPER, codes
from support.project import CMAKE, NINJA, run, write

TURING = "-gencode arch=compute_75,code=sm_75"
HOPPER = "-gencode arch=compute_90a,code=sm_90a"
SPELLINGS = {
    f"-gencode=arch=compute_37,code=compute_37 -gencode=arch=compute_50,code=sm_50 {TURING}": (
        "sm_75 sm_86"
    ),
    "--generate-code 'code=[sm_75,compute_75],arch=compute_75'": "compute_75 sm_75 sm_86",
    "-arch compute_75 -code sm_75": "sm_75 sm_86",
    "--gpu-architecture=compute_86": "compute_86 sm_86",
    "-arch=sm_35": "sm_86",
    "--options-file options": "sm_75 sm_86",
    "-gencode arch=compute_80,code=sm_80": "sm_80",
    "-gencode arch=compute_87,code=sm_87": "sm_86 sm_87",
    "": "sm_86",
}


def enter(project, *architectures):
    options = [f"--arch={name}" for name in architectures]
    command, env = project.opbuilder_command("env", "--shell", "json", *options)
    result = run("sh", "-c", f"{shlex.join(command)} 2>/dev/null", env=env)
    project.env.update(result.ok().json)
    return project


def plan(project, flags, folder):
    """The codes that nvcc would make, which is much quicker than making them."""
    write(folder / "k.cu", KERNEL)
    output = project.run("sh", "-c", f"nvcc --dryrun -c k.cu {flags}", cwd=folder).ok().output
    names = {"elf": "sm", "ptx": "compute"}
    parts = [word.split(",")[:2] for word in output.split("--image3=kind=")[1:]]
    return " ".join(sorted({f"{names[kind]}_{number[3:]}" for kind, number in parts}))


def build(project, folder, source, flags, *architectures):
    write(folder / "k.cu", source)
    script = f"nvcc -Xcompiler -fPIC -c k.cu {flags} && $CXX -shared k.o -o k.so"
    options = [f"--arch={name}" for name in architectures]
    return project.under_run("sh", "-c", script, options=options, cwd=folder)


def needs_blackwell(real_toolkit):
    if tuple(map(int, real_toolkit[1].split("."))) < (12, 9):
        pytest.skip("needs CUDA 12.9, for families of GPUs")


def test_every_way_to_name_others(cuda, folder):
    write(folder / "options", TURING)
    enter(cuda, "8.6")
    found = {flags: plan(cuda, flags, folder) for flags in SPELLINGS}
    # An older toolkit still has the first ones.
    assert {k: v.replace("compute_37 sm_50 ", "") for k, v in found.items()} == SPELLINGS
    for name in ("NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"):
        cuda.env[name] = f"-ccbin=/no/such/g++ {TURING}"
        assert plan(cuda, "", folder) == "sm_75 sm_86"
        del cuda.env[name]


def test_the_compilers_default_is_not_lost_by_adding_to_it(cuda, folder):
    assert plan(enter(cuda, "7.5", "9.0+PTX"), "", folder) == "compute_90 sm_75 sm_90"


def test_output_that_holds_one_architecture_is_left_alone(cuda, folder):
    write(folder / "k.cu", KERNEL)
    enter(cuda, "8.0", "9.0").run("nvcc", "-ptx", "-arch=sm_75", "k.cu", cwd=folder).ok()
    assert ".target sm_75" in (folder / "k.ptx").read_text()


def test_code_for_a_chip_or_family_serves_what_it_runs_on(cuda, folder, real_toolkit):
    needs_blackwell(real_toolkit)
    enter(cuda, "9.0+PTX", "10.3")
    assert plan(cuda, f"{HOPPER} -gencode arch=compute_100f,code=sm_100f", folder) == (
        "sm_100f sm_90a"
    )
    assert plan(cuda, "-gencode arch=compute_100a,code=sm_100a", folder) == (
        "compute_90 sm_100a sm_103 sm_90"
    )


def test_a_fixed_list_is_completed_and_linked(cuda, folder):
    write(folder / "a.cu", "__device__ int one();\n__global__ void k(int* x) { *x = one(); }")
    write(folder / "b.cu", "__device__ int one() { return 1; }")
    nvcc = f"nvcc -Xcompiler -fPIC {TURING}"
    script = f"{nvcc} -dc a.cu b.cu && {nvcc} -dlink a.o b.o -o link.o && $CXX -shared *.o -o k.so"
    result = cuda.under_run("sh", "-c", script, options=["--arch", "9.0"], cwd=folder)
    result.ok("architecture 9.0")
    assert codes(folder / "k.so") == "sm_75 sm_90"
    assert "nvlink warning" not in result.ok("added sm_90").output


def test_a_source_that_needs_a_newer_gpu_is_refused(cuda, folder):
    result = build(cuda, folder, NEEDS_HOPPER, HOPPER, "8.0")
    assert result.fails("but not with the chosen sm_80").fix == "set --arch to '9.0a'"
    assert not (folder / "k.o").exists()
    build(cuda, folder, NEEDS_HOPPER, HOPPER, "9.0a").ok()

    cuda.env["OPBUILDER_SKIP_ARCH_CHECK"] = "1"
    build(cuda, folder, NEEDS_HOPPER, HOPPER, "8.0").ok("does not compile with sm_80")
    assert codes(folder / "k.so") == "sm_90a"


def test_another_error_is_not_blamed_on_the_architectures(cuda, folder):
    assert "Fix: " not in build(cuda, folder, "#error typo", TURING, "9.0").fails("typo").output


def test_torchs_list_adds_nothing_older_than_the_projects_own(cuda, folder):
    result = build(cuda, folder, NEEDS_AMPERE, "-gencode arch=compute_86,code=sm_86")
    result.ok("own architectures leave out sm_80")
    assert codes(folder / "k.so") == "compute_90 sm_86 sm_90"


def test_torch_gets_only_what_its_table_has(project, pip, folder, real_toolkit):
    needs_blackwell(real_toolkit)
    project.python = pip.add_torch(cuda=real_toolkit[1]).python
    table = ["7.5", "8.0", "8.6", "9.0", "9.0a", "10.0", "10.0a"]
    write(pip.torch / "utils/cpp_extension.py", f"supported_arches = {table}")
    project.env.update(CUDA_HOME=real_toolkit[0], CUDAARCHS="89-real;100f")
    project.under_run("true").ok("architecture 8.9;10.0f+PTX")
    assert enter(project).env["TORCH_CUDA_ARCH_LIST"] == "8.6;10.0a"
    flags = "-gencode arch=compute_86,code=sm_86 -gencode arch=compute_100a,code=sm_100a"
    assert plan(project, flags, folder) == "compute_100f sm_100a sm_100f sm_86"


def test_torchs_variable_beats_cmakes(cuda):
    cuda.env.update(CUDAARCHS="80", TORCH_CUDA_ARCH_LIST="9.0")
    enter(cuda)
    assert (cuda.env["TORCH_CUDA_ARCH_LIST"], cuda.env["CUDAARCHS"]) == ("9.0", "80")


def test_pip_reuses_no_wheel_of_an_earlier_build(cuda, folder):
    pytest.importorskip("pip")
    pip = sys.executable, "-m", "pip", "cache", "dir"
    cuda.under_run(*pip).fails("cache is disabled")
    cuda.under_run(*pip, "--cache-dir", folder).ok(folder)


CMAKE_PROJECT = """
set(CMAKE_CUDA_COMPILER_LAUNCHER /usr/bin/env)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CUDA_ARCHITECTURES 75-real)
add_library(parts STATIC k.cu)
set_property(TARGET parts PROPERTY CUDA_SEPARABLE_COMPILATION ON)
add_library(k SHARED empty.cpp)
set_property(TARGET k PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS ON)
target_link_libraries(k $<LINK_LIBRARY:WHOLE_ARCHIVE,parts>)
"""


def configure_under_run(project, architecture):
    command = [CMAKE, "-S", project.source, "-B", project.binary, "-G", project.generator]
    if project.generator == "Ninja":
        command.append(f"-DCMAKE_MAKE_PROGRAM={NINJA}")
    return project.under_run(*command, "-Wno-dev", options=["--arch", architecture])


def test_a_cmake_project_with_its_own_list_and_launcher(cuda):
    cuda.generator = "Unix Makefiles"
    cuda.write(CMAKE_PROJECT, "CXX CUDA", {"k.cu": KERNEL, "empty.cpp": ""})
    for architecture, expected in {"9.0": "sm_75 sm_90", "8.0": "sm_75 sm_80"}.items():
        configure_under_run(cuda, architecture).ok()
        assert "nvlink warning" not in cuda.build().ok().output
        assert codes(cuda.binary / "libk.so") == expected


def test_a_cmake_project_that_uses_find_cuda(cuda):
    body = f"find_package(CUDA REQUIRED)\ncuda_add_library(k SHARED k.cu OPTIONS {TURING})"
    configure_under_run(cuda.write(body, files={"k.cu": KERNEL}), "9.0").ok()
    cuda.build().ok()
    assert codes(cuda.binary / "libk.so") == "sm_75 sm_90"


def test_an_extension_with_its_own_list(cuda):
    body = """
    find_package(OpBuilder REQUIRED COMPONENTS CUDA)
    add_torch_extension(m SOURCES m.cpp k.cu CUDA_ARCHITECTURES 7.5)
    """
    cuda.write(body, files={"m.cpp": mocks.MODULE, "k.cu": KERNEL})
    configure_under_run(cuda, "9.0").ok()
    cuda.build().ok()
    assert codes(cuda.module()) == "sm_75 sm_90"
