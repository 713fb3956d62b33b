"""Editors and sanitizers, with a real clangd and a real torch."""

import json

import pytest
from support import checks, environments
from support.jit import Jit
from support.project import ROOT, run, write

thorough = pytest.mark.thorough
FAULTS = """
#include <torch/library.h>
int64_t peek(int64_t at) { std::vector<int64_t> all(4); return all.data()[at]; }
int64_t add(int64_t a) { return a + 1; }
int64_t fail() { TORCH_CHECK(false, "as it should"); }
TORCH_LIBRARY(faults, m) { m.def("peek", &peek); m.def("add", &add); m.def("fail", &fail); }
"""
CALLS = """
import torch
%s
try:
    torch.ops.faults.fail()
except RuntimeError as error:
    print(error, flush=True)
torch.ops.faults.add(2**63 - 1)
torch.ops.faults.peek(4)
"""
FOUND = "as it should", "signed integer overflow", "heap-buffer-overflow", "m.cpp:2"


def check_with_clangd(source, folder):
    # It would also try each refactoring at each token, and count those that do not apply.
    options = f"--check={source}", f"--compile-commands-dir={folder}", "--check-locations=false"
    run(environments.get("clangd") / "bin/clangd", *options).ok("All checks completed, 0 errors")


@thorough
@pytest.mark.parametrize("name", ["newest", "drifted"])
def test_clangd_reads_every_source(project, name):
    project.python = environments.get(name) / "bin/python"
    environments.beside_cuda_13(project).example("starter").configure(checks.ONE_ARCHITECTURE).ok()
    for _ in range(2):
        project.build("--target", "opbuilder_compile_commands").ok()
        entries = json.loads((project.binary / "compile_commands.json").read_text())
        assert all("arguments" in entry for entry in entries) and len(entries) == 3
        project.configure().ok()
    project.build("--target", "opbuilder_compile_commands").ok()
    for entry in entries:
        check_with_clangd(entry["file"], project.binary)


@thorough
def test_clangd_reads_a_jit_build(folder):
    jit = Jit(folder, environments.get("newest") / "bin/python")
    source = ROOT / "examples/cpu/softsign.cpp"
    jit.run(f"opbuilder.load('softsign', {str(source)!r}, build_directory='build')").ok()
    check_with_clangd(source, folder / "build")


@thorough
def test_sanitizers_in_a_cmake_project(project):
    project.python = environments.get("oldest") / "bin/python"
    lists = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp)"
    project.write(lists, files={"m.cpp": FAULTS}).configure("-DOPBUILDER_SANITIZE=ON").ok()
    project.build().ok()
    fix = project.execute("import m").fails("ImportError", "built with AddressSanitizer").fix
    assert "OPBUILDER_SANITIZE=ON opbuilder run" in fix
    project.env["OPBUILDER_SANITIZE"] = "ON"
    project.under_run("python", "-c", CALLS % "import m", cwd=project.binary).fails(*FOUND)


@thorough
def test_sanitizers_in_a_jit_build(project, folder):
    project.python = environments.get("oldest") / "bin/python"
    project.env.update(OPBUILDER_SANITIZE="address,undefined", PYTHONPATH=ROOT / "python")
    write(folder / "m.cpp", FAULTS)
    code = CALLS % "import opbuilder; opbuilder.load('m', 'm.cpp')"
    project.under_run("python", "-c", code, cwd=folder).fails(*FOUND)
