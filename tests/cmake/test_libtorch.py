"""A libtorch with no Python."""

import shutil

import pytest
from support import libtorch, mocks
from support.project import dynamic, write

FIND = "find_package(OpBuilder REQUIRED)\n"
OPS = '#include <ATen/ATen.h>\nextern "C" int op() { return torch_answer(); }'
APP = """
#include <dlfcn.h>
#include <cstdio>
int main() {
  void* library = dlopen("libops.so", RTLD_NOW);
  if (!library) return std::puts(dlerror());
  std::printf("op gave %d", reinterpret_cast<int (*)()>(dlsym(library, "op"))());
}
"""


@pytest.fixture
def root(folder):
    return libtorch.mock(folder / "libtorch", abi=0)


@pytest.mark.parametrize(
    "option", ["Torch_DIR={}/share/cmake/Torch", "CMAKE_PREFIX_PATH=/nowhere;{}/share/cmake/"]
)
def test_its_files_give_the_facts_and_no_interpreter_is_run(project, root, folder, option):
    spy = write(folder / "bin/python3", f"#!/bin/sh\ntouch '{folder}/ran'", executable=True)
    project.env["PATH"] = f"{spy.parent}:/usr/bin:/bin"
    project.write(FIND).configure("-D" + option.format(root)).ok(f"in {root} (from ")
    torch = project.record["torch"]
    assert (torch["version"], torch["cuda"], torch["cxx11_abi"]) == ("2.5.1", None, False)
    assert torch["openmp"] == str(root / "lib/libgomp-1234abcd.so.1")
    assert "/libstdc++.so.6" in torch["libstdcxx"]
    assert not (folder / "ran").exists()


def test_a_program_opens_the_library_after_the_install_has_moved(project, folder):
    root = libtorch.mock(folder / "installed/libtorch")
    body = """
    add_torch_library(ops SHARED SOURCES ops.cpp)
    add_executable(app app.cpp)
    target_link_libraries(app OpBuilder::Torch ${CMAKE_DL_LIBS})
    install(TARGETS app)
    """
    project.write(FIND + body, files={"ops.cpp": OPS, "app.cpp": APP})
    project.configure(f"-DTorch_DIR={root}", f"-DCMAKE_INSTALL_PREFIX={root.parent}").ok()
    project.build().ok()
    project.run(project.binary / "app").ok("op gave 42")
    moved = project.install().rename(folder / "moved")
    shutil.rmtree(project.binary)
    project.run("/usr/bin/env", "-i", moved / "bin/app").ok("op gave 42")


def test_an_undefined_symbol_fails_the_build(project, root):
    files = {"ops.cpp": 'extern "C" int absent(); int op() { return absent(); }'}
    project.write(FIND + "add_torch_library(ops SHARED SOURCES ops.cpp)", files=files)
    project.configure(f"-DTorch_DIR={root}").ok()
    project.build().fails("nothing that it links defines absent", "Fix:")


def test_an_extension_is_refused_until_an_interpreter_is_named(project, root, pip):
    project.write(FIND + "add_torch_extension(m SOURCES m.cpp)", files={"m.cpp": mocks.MODULE})
    result = project.configure(f"-DCMAKE_PREFIX_PATH={root}")
    assert "-DPython3_EXECUTABLE" in result.fails("add_torch_extension(m) needs Python").fix
    project.python = pip.add_torch().python
    project.configure().ok(f"not using the libtorch in {root}")


def test_the_interpreters_own_torch_still_builds_extensions(project, pip):
    write(pip.add_torch().torch / "share/cmake/Torch/TorchConfig.cmake", "")
    project.env["VIRTUAL_ENV"] = pip.prefix
    project.write(FIND + "add_torch_extension(m SOURCES m.cpp)", files={"m.cpp": mocks.MODULE})
    project.configure(f"-DCMAKE_PREFIX_PATH={pip.torch}/share/cmake").ok("(from VIRTUAL_ENV)")


def test_bad_input_is_refused(project, root, folder):
    project.write(FIND, "NONE")
    project.configure(f"-DTorch_DIR={folder}/typo").fails("holds no TorchConfig.cmake", "Fix:")
    old = libtorch.mock(folder / "old", "1.13.1")
    project.configure(f"-DTorch_DIR={old}").fails("torch 1.13.1, and 2.1 or later is needed")
    (root / "lib/libc10.so").unlink()
    project.configure(f"-DTorch_DIR={root}").fails("its libc10.so is missing", "Fix: unpack")


def test_doctor_looks_at_one_and_names_what_it_lacks(project, root, pip):
    project.python, project.env["Torch_DIR"] = pip.python, root / "share/cmake/Torch"
    project.opbuilder("doctor").ok("none is needed", root, "your libraries: CPU only")
    (root / "lib/libgomp-1234abcd.so.1").unlink()
    assert "needs libgomp-1234abcd.so.1, which" in project.opbuilder("doctor").output


def test_cuda_code(cuda, folder, real_toolkit):
    root = libtorch.mock(folder / "libtorch", cuda=real_toolkit[1])
    cuda.python = None
    body = "find_package(OpBuilder REQUIRED COMPONENTS CUDA)\n"
    body += "add_torch_library(ops SHARED SOURCES k.cu)"
    cuda.write(body, files={"k.cu": "__global__ void kernel() {}"})
    cuda.configure(f"-DTorch_DIR={root}").ok("(from torch's list)")
    assert cuda.record["architectures"]["list"] == ["80-real", "90"]
    cuda.build().ok()
    assert "libtorch_cuda.so" in dynamic(cuda.binary / "libops.so", "NEEDED")
