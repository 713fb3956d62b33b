"""opbuilder doctor, on mock layouts. No real machine has their CUDA 19."""

import pytest
from support import mocks
from support.project import run, write


@pytest.fixture
def doctor(project, conda):
    """A toolkit that fits, a GCC that is too new for it, and a peer with one that is not."""
    mocks.toolkit(conda.add_torch(cuda="19.6").prefix, "19.6", mocks.TARGET, max_gcc=13)
    mocks.compiler(conda.prefix / "bin/g++", 14)
    mocks.compiler(mocks.conda_prefix(conda.prefix.parent / "peer") / "bin/g++", 11)
    project.python = conda.python
    return project


def line(result, start):
    (found,) = [text for text in result.output.splitlines() if start in text]
    return found


def test_one_screen_with_every_candidate(doctor, conda, folder):
    doctor.env["CUDA_HOME"] = mocks.toolkit(folder / "old", "18.0")
    mocks.toolkit(conda.prefix.parent / "peer", "19.2")
    doctor.env["PATH"] = mocks.gpus(folder / "bin", "8.6", driver="19.8")
    result = doctor.opbuilder("doctor").ok(
        "2.5.1, CUDA 19.6, C++17",
        "8.6, with a driver for CUDA 19.8",
        "86 (from the visible GPUs)",
        "your extensions: CPU and CUDA",
        "Nothing blocks a build",
    )
    assert line(result, "* CUDA 19.6.1").endswith("train: from the environment")
    assert line(result, "- CUDA 18.0.1").endswith("old: torch was built with CUDA 19.6")
    assert line(result, "- CUDA 19.2").endswith("peer: CUDA 19.6 fits better")
    assert line(result, "- GCC 14.1").endswith("too new for nvcc")
    assert line(result, "* GCC 11.1").endswith("from a neighbouring conda environment")
    assert len(result.output.splitlines()) <= 40


def test_json_is_the_record_of_a_configure_run_and_more(doctor):
    report = doctor.opbuilder("doctor", "--json").ok().json
    body = "include(SelectHostCompiler)\nopbuilder_select_host_compiler(HOST)"
    doctor.write(body, "NONE").configure().ok()
    assert report["torch"] == doctor.record["torch"]
    assert report["toolkit"]["components"] == doctor.record["toolkit"]["components"]
    assert report["host_compiler"]["path"] == doctor.record["host_compiler"]["path"]
    assert set(report) == {*doctor.record, "ok", "problems", "ops"}
    assert report["ok"]
    assert report["ops"][0] == {"name": "your extensions", "cpu": True, "cuda": True}


def test_a_known_environment_costs_no_import_of_torch(doctor, folder):
    imports = doctor.env["COUNT_IMPORTS"] = folder / "imports"
    for _ in range(2):
        doctor.opbuilder("doctor").ok()
    assert imports.read_text() == "x"


def test_a_cpu_torch_needs_no_toolkit(cpu, pip, folder):
    cpu.python = pip.prefix.relative_to(folder)
    cpu.opbuilder("doctor", cwd=folder).ok("none is needed", "your extensions: CPU only")


def test_no_toolkit_blocks_with_the_environments_own_command(doctor, conda, pip):
    (conda.prefix / "bin/nvcc").unlink()
    result = doctor.opbuilder("doctor").fails("error: no CUDA toolkit fits", "CPU only")
    assert (
        f"install -p '{conda.prefix}' -c conda-forge cuda-version=19.6 cuda-nvcc" in result.output
    )
    doctor.python = pip.add_torch(cuda="19.6").python
    report = doctor.opbuilder("doctor", "--json").fails('"ok": false').json
    assert "-m pip install 'nvidia-cuda-nvcc==19.6.*'" in report["problems"][0]["fix"]


def test_the_next_toolkit_serves_when_no_compiler_fits_the_best(doctor, conda):
    mocks.toolkit(conda.prefix, "19.6", mocks.TARGET, max_gcc=8)
    doctor.env["OPBUILDER_ALLOW_UNSUPPORTED_COMPILER"] = "OFF"
    mocks.toolkit(conda.prefix.parent / "peer", "19.8", max_gcc=8)
    for root in (conda.prefix / mocks.TARGET, conda.prefix.parent / "peer"):
        write(root / "include/crt/host_config.h", "#if __GNUC__ > 8\n#if __clang_major__ >= 4")
    result = doctor.opbuilder("doctor").fails("no host compiler fits nvcc 19.6")
    assert "train" in line(result, "* CUDA 19.6")
    mocks.toolkit(conda.prefix.parent / "peer", "19.8", max_gcc=14)
    result = doctor.opbuilder("doctor").ok("* CUDA 19.8", "* GCC 14.1")
    assert line(result, "- CUDA 19.6").endswith("no host compiler fits it")


def test_it_names_every_problem_at_once(doctor, conda):
    doctor.env["TORCH_CUDA_ARCH_LIST"] = "eight"
    (conda.prefix / "include/pybind11/pybind11.h").unlink()
    result = doctor.opbuilder("doctor").fails(
        "architecture 'eight'", "without the pybind11 headers"
    )
    assert "your extensions: no" in result.output


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("raise OSError('no luck')", "OSError: no luck"),
        ("os.abort()", "abort"),
        ("os._exit(0)", ""),
    ],
)
def test_a_torch_that_does_not_import(doctor, conda, code, message):
    conda.add_torch(cuda="19.6", code=code)
    result = doctor.opbuilder("doctor").fails(
        "`import torch` fails", message, "CUDA 19.6.1", "GCC 14"
    )
    assert result.fix.endswith("--force-reinstall pytorch")


def test_no_torch_and_no_interpreter(project, pip, folder):
    project.python = pip.python
    assert project.opbuilder("doctor").fails("no torch was found").fix.endswith("pip install torch")
    project.python = folder / "gone"
    project.opbuilder("doctor").fails("gone: does not exist", "Fix: add --python")
    project.python = write(folder / "garbage", "#!/bin/sh\nhead -c 999 /bin/sh", executable=True)
    report = project.opbuilder("doctor", "--json").fails("is not a working Python").json
    assert not report["ok"]
    project.python = "a;b"
    project.opbuilder("doctor").fails("is no path that CMake can use")


def test_it_leaves_no_file_behind(doctor, conda, folder):
    temporary, here = folder / "temporary", folder / "here"
    for path in (temporary, here):
        path.mkdir()
    doctor.env["TMPDIR"] = temporary
    before = set(conda.prefix.rglob("*"))
    doctor.opbuilder("doctor", cwd=here).ok()
    assert [*temporary.iterdir(), *here.iterdir()] == []
    assert set(conda.prefix.rglob("*")) == before


def test_a_damaged_wheel_blocks_cuda_code_only(doctor, conda):
    library = mocks.library(conda.site / "nvidia/nccl/lib/libnccl.so.2")
    conda.add_wheel("nvidia-nccl", "2.0", [library]).add_wheel(
        "torch", "2.5.1", [], ["nvidia-nccl"]
    )
    library.unlink()
    result = doctor.opbuilder("doctor").fails("error: nvidia-nccl 2.0", "your extensions: CPU only")
    assert result.output.count("is gone") == 1
    doctor.env["OPBUILDER_SKIP_CUDA_CHECK"] = "1"
    doctor.opbuilder("doctor").ok("warning: nvidia-nccl 2.0", "your extensions: CPU and CUDA")


def test_one_command_closes_an_environment_that_is_open_to_all(doctor, conda):
    run("chmod", "-R", "o+w", conda.prefix.parents[1]).ok()
    doctor.shell(doctor.opbuilder("doctor").fails("not run, since any user").fix).ok()
    doctor.opbuilder("doctor").ok("* CUDA 19.6")


def test_a_missing_requirement_keeps_the_build_of_torch(cpu, pip):
    pip.add_torch(code="import sympy").add_wheel("torch", "2.5.1+cu121")
    fix = cpu.opbuilder("doctor").fails("No module named 'sympy'").fix
    assert fix.endswith(
        "install torch==2.5.1+cu121 --index-url https://download.pytorch.org/whl/cu121"
    )
