"""The options for debuggers, sanitizers and editors."""

import json

import pytest
from support import mocks
from support.device_code import KERNEL

LISTS = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp)"


@pytest.fixture
def plain(project, pip):
    project.python = pip.add_torch().python
    return project.write(LISTS, files={"m.cpp": mocks.MODULE})


def test_the_database_is_there_unasked_and_keeps_the_real_command(plain):
    plain.configure("-DCMAKE_EXPORT_COMPILE_COMMANDS=", "-DCMAKE_CXX_FLAGS=-fno-gnu-unique").ok()
    plain.build().ok()
    (entry,) = json.loads((plain.binary / "compile_commands.json").read_text())
    assert "-fno-gnu-unique" in entry["command"] and "-fno-gnu-unique" not in entry["arguments"]
    assert "-DTORCH_EXTENSION_NAME=m" in entry["arguments"]
    assert "Completing" not in plain.build().ok().output


def test_it_can_be_turned_off(plain):
    plain.configure("-DCMAKE_EXPORT_COMPILE_COMMANDS=OFF").ok()
    plain.build().ok()
    assert not (plain.binary / "compile_commands.json").exists()


def test_the_import_check_preloads_the_sanitizer(plain):
    plain.configure("-DOPBUILDER_SANITIZE=Address").ok()
    assert "-fsanitize=address" in plain.flags("m.cpp")
    assert "-fsanitize=undefined" not in plain.flags("m.cpp")
    plain.build().ok()
    plain.execute("import m").fails("ImportError: m was built with AddressSanitizer")
    plain.configure("-DOPBUILDER_SANITIZE=thread").fails("=thread names no sanitizer")


def test_device_code_has_line_numbers_for_a_debugger(project, pip, real_toolkit):
    project.python = pip.add_torch(cuda=real_toolkit[1]).python
    project.env.update(CUDA_HOME=real_toolkit[0], CUDAARCHS="80")
    lists = "find_package(OpBuilder REQUIRED CUDA)\nadd_torch_extension(m SOURCES m.cpp k.cu)"
    project.write(lists, files={"m.cpp": mocks.MODULE, "k.cu": KERNEL})
    project.configure("-DCMAKE_BUILD_TYPE=Release").ok()
    assert "-lineinfo" not in project.flags("k.cu")
    project.configure("-DCMAKE_BUILD_TYPE=RelWithDebInfo", "-DOPBUILDER_SANITIZE=ON").ok()
    assert {"-lineinfo", "-Xcompiler=-fsanitize=address"} <= {*project.flags("k.cu")}
    project.build().ok()
