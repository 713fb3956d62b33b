"""A real libtorch for Arm, cross-built against and run under qemu-user."""

import platform
import shutil

import pytest
from support import cross, libtorch, mocks
from support.project import ROOT


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")
def test_the_libtorch_example_runs_after_an_install(project, tmp_path):
    compiler = cross.compiler("aarch64")
    qemu = cross.emulator("aarch64")
    project.options = ["--toolchain", ROOT / "toolchains/aarch64.cmake", "-DCMAKE_CXX_FLAGS=-O0"]
    project.example("libtorch").configure(f"-DCMAKE_PREFIX_PATH={libtorch.for_aarch64()}").ok()
    assert "torch.libs/libgomp" in project.record["torch"]["openmp"]
    project.build().ok()
    program = project.install() / "bin/app"
    shutil.rmtree(project.binary)
    project.run("readelf", "-h", program).ok("AArch64")
    # Torch needs the system's zlib and calls none of it. The cross compiler's files have none.
    zlib = mocks.library(tmp_path / "libz.so.1", cxx=compiler)
    system = "-L", "/usr/aarch64-linux-gnu", "-E", f"LD_LIBRARY_PATH={zlib.parent}"
    project.run(qemu, *system, program).ok("sum to 36")
