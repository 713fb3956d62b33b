"""PyPI's torch 2.1, with the CUDA 12 layout and the old C++ ABI."""

import re
import shutil

import pytest
from support import checks, environments, mocks
from support.project import dynamic, run


@pytest.fixture
def oldest(project):
    project.python = environments.get("oldest") / "bin/python"
    return project


def test_nvcc_from_conda_with_the_headers_and_libraries_of_the_wheels(oldest):
    toolkit = oldest.env["CUDA_HOME"] = environments.get("cuda12.1")
    arguments = "LIBRARIES cusparse NO_LOADER"
    checks.add_source(oldest.example("cuda"), "context.cu", checks.USES_CONTEXT, arguments)
    oldest.configure(checks.ONE_ARCHITECTURE).ok()
    oldest.build().ok()
    assert not [entry for entry in dynamic(oldest.module(), "RPATH") if str(toolkit) in entry]

    # The bare module loads first, with an older nvJitLink on offer.
    older = environments.get("nvjitlink12.0") / "lib"
    oldest.env.update(LD_LIBRARY_PATH=older, PYTHONPATH=oldest.binary)
    code = "import axpy; print(*{l.split()[-1] for l in open('/proc/self/maps') if 'JitLink' in l})"
    oldest.run(oldest.python, "-c", code).ok("site-packages/nvidia/nvjitlink/lib")
    oldest.execute("import torch, axpy; print(axpy.axpy(2, torch.ones(1), torch.ones(1)))").ok(
        "[3.]"
    )


def test_an_older_nvjitlink_that_breaks_torch_is_named(oldest):
    older = oldest.env["LD_LIBRARY_PATH"] = environments.get("nvjitlink12.0") / "lib"
    result = oldest.example("cpu").configure()
    result.fails("undefined symbol", f"LD_LIBRARY_PATH makes it load {older}/libnvJitLink.so.12")
    assert result.fix == "unset LD_LIBRARY_PATH"
    assert oldest.opbuilder("doctor").fails(f"makes it load {older}").fix == result.fix


@pytest.mark.thorough
def test_it_shares_torchs_pybind11_and_renamed_openmp_despite_a_newer_pybind11(oldest):
    (newer,) = environments.get("newest").glob("lib/*/site-packages/torch/include/pybind11")
    shutil.copytree(newer, oldest.source / "third_party/pybind11")
    checks.check_shares_torchs_runtimes(oldest, "INCLUDE_DIRECTORIES third_party")
    assert any("using torch's pybind11" in note for note in oldest.record["notes"])


@pytest.mark.thorough
def test_gcc_12_fits_nvcc_12_1_by_its_version_but_not_in_a_real_compile(oldest):
    oldest.env.update(
        CUDA_HOME=environments.get("cuda12.1"), CONDA_PREFIX=environments.get("glibc2.17")
    )
    result = oldest.opbuilder("doctor").ok("* GCC 11.4", "CPU and CUDA")
    assert re.search(r"- GCC 12.*: fails with nvcc: .*pybind11.*template-name", result.output)


@pytest.mark.thorough
def test_a_compiler_over_the_limit_is_forced_when_torchs_headers_compile(oldest, folder):
    # The compilers that really are too new fail on their own headers, so this lowers the limit.
    toolkit = oldest.env["CUDA_HOME"] = folder / "toolkit"
    run("cp", "-a", environments.get("cuda12.1"), toolkit).ok()
    (header,) = toolkit.glob("targets/*/include/crt/host_config.h")
    header.write_text(header.read_text().replace("__GNUC__ > 12", "__GNUC__ > 9"))
    options = checks.ONE_ARCHITECTURE, "-DCMAKE_CUDA_HOST_COMPILER=/usr/bin/g++"
    oldest.example("cuda").configure(*options).ok("with -allow-unsupported-compiler")
    checks.check_cuda_example(oldest, 12)


def test_llvms_openmp_beside_torchs_gets_a_warning(oldest):
    llvm = environments.get("cpu") / "lib/libomp.so"
    body = (
        f"find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp LIBRARIES {llvm})"
    )
    oldest.write(body, files={"m.cpp": mocks.MODULE}).configure().ok()
    oldest.build().ok(f"a second OpenMP runtime, {llvm}", "torch/lib/libgomp-")
