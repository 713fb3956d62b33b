"""The interpreter, its torch, the cache of what was learnt, and the record."""

import os
import shutil

import pytest
from support import mocks
from support.project import write

FIND = "find_package(OpBuilder REQUIRED)\nshow(OpBuilder_TORCH_VERSION)\n"


def version(project, *options):
    return project.write(FIND).configure(*options).ok().value("OpBuilder_TORCH_VERSION")


def test_order_of_interpreters(project, folder):
    on_path, active, named = (
        mocks.Environment(folder / number).add_torch(number) for number in ("2.1", "2.2", "2.3")
    )
    project.env["PATH"] = f"{on_path.prefix}/bin:/usr/bin:/bin"
    project.env["CONDA_PREFIX"] = mocks.conda_prefix(folder / "no python")
    assert version(project) == "2.1"
    project.env["CONDA_PREFIX"] = active.prefix
    assert version(project) == "2.1", "a build folder keeps its interpreter"
    assert version(project, "--fresh") == "2.2"
    assert version(project, f"-DPython_EXECUTABLE={named.python}") == "2.3"
    assert project.record["python"]["prefix"] == str(named.prefix)


def test_the_slow_steps_of_a_first_run_are_announced(cpu):
    steps = "examining Python and its torch", "testing the compilers"
    first = cpu.write(FIND).configure().ok().output
    assert [first.count(step) for step in steps] == [1, 1]
    assert not [step for step in steps if step in cpu.configure("--fresh").ok().output]


def test_no_torch(project, pip, conda):
    project.python = pip.python
    project.write(FIND).configure().fails(
        "has no torch", f"Fix: '{pip.python}' -m pip install torch"
    )
    project.python = conda.python
    project.configure().fails("has no torch", "-c conda-forge pytorch")


def test_an_interpreter_that_is_none(project, folder):
    project.python = folder / "gone"
    project.write(FIND).configure().fails("does not exist", "Fix: ")
    project.python = write(folder / "garbage", "#!/bin/sh\necho nonsense", executable=True)
    project.configure().fails("is not a working Python", "nonsense")


def test_torch_that_is_too_old_or_incomplete(project, pip):
    project.python = pip.add_torch("1.13.1").python
    project.write(FIND).configure().fails("has torch 1.13.1, and 2.1 or later is needed")
    shutil.rmtree(pip.add_torch().torch / "include")
    project.configure().fails("its ATen.h is missing", "--force-reinstall")


def test_no_python_h_stops_modules_but_not_libraries(project, pip):
    project.python = pip.add_torch().python
    patch = (
        "import sysconfig as s;"
        "s.get_path = lambda name, real=s.get_path: '/gone' if name == 'include' else real(name)"
    )
    write(pip.site / "no_headers.pth", patch)
    files = {"m.cpp": ""}
    project.write(FIND + "add_torch_library(m SHARED SOURCES m.cpp)", files=files).configure().ok()
    project.build().ok()
    project.write(FIND + "add_torch_extension(m SOURCES m.cpp)")
    project.configure().fails("needs Python.h", "/gone", "-dev")


@pytest.mark.parametrize(
    ("code", "message"), [("raise OSError('no luck')", "OSError: no luck"), ("os.abort()", "abort")]
)
def test_a_torch_that_does_not_import(project, pip, code, message):
    project.python = pip.add_torch(code=code).python
    project.write(FIND).configure().fails("`import torch` fails", message, "--force-reinstall")


def test_a_shadowed_library_is_named_with_its_variable(project, pip, folder):
    own = mocks.library(pip.site / "nvidia/nvjitlink/lib/libnvJitLink.so.12", "void link_12_4() {}")
    older = mocks.library(folder / "system/libnvJitLink.so.12")
    mocks.library(folder / "system/libc10_unused.so")
    user = mocks.library(
        pip.site / "nvidia/cusparse/lib/libcusparse.so.12",
        "void link_12_4();\nvoid use() { link_12_4(); }",
        own,
        "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../../nvjitlink/lib",
    )
    project.python = pip.add_torch(loads=[user]).python
    assert version(project) == "2.5.1"

    project.env["LD_LIBRARY_PATH"] = f"/opt/mine:{older.parent}"
    result = project.configure().fails(
        f"LD_LIBRARY_PATH makes it load {older}", f"in place of {own}"
    )
    assert result.fix == "export LD_LIBRARY_PATH=/opt/mine"


def test_one_probe_serves_every_build_folder_until_the_environment_changes(cpu, pip, folder):
    imports = cpu.env["COUNT_IMPORTS"] = folder / "imports"

    def probes_after_configuring():
        shutil.rmtree(cpu.binary, ignore_errors=True)
        version(cpu)
        return len(imports.read_text())

    assert [probes_after_configuring(), probes_after_configuring()] == [1, 1]
    pip.add_wheel("nvidia-cublas", "13.0")
    assert probes_after_configuring() == 2
    cpu.env["LD_LIBRARY_PATH"] = folder / "libs"
    assert probes_after_configuring() == 3
    for entry in (folder / "cache/probes").iterdir():
        entry.write_text(entry.read_text().replace("2.5.1", "9.9.9")[:-1])
    assert probes_after_configuring() == 4
    assert cpu.record["torch"]["version"] == "2.5.1"


def test_a_cache_that_cannot_be_written(cpu, folder):
    cpu.env["OPBUILDER_CACHE_DIR"] = write(folder / "a file", "") / "cache"
    imports = cpu.env["COUNT_IMPORTS"] = folder / "imports"
    assert version(cpu) == version(cpu) == "2.5.1"
    assert imports.read_text() == "x"


def test_the_environment_is_left_as_it_was(cpu, pip):
    def snapshot():
        return {path: path.lstat().st_mtime_ns for path in pip.prefix.rglob("*")}

    before = snapshot()
    cpu.write(FIND + "add_torch_extension(m SOURCES m.cpp)", files={"m.cpp": mocks.MODULE})
    cpu.configure().ok()
    cpu.build().ok()
    assert snapshot() == before


def test_the_record_tells_a_reader_when_it_is_stale(cpu, pip):
    version(cpu)
    record = cpu.record

    def stale():
        return [
            entry["path"]
            for entry in record["depends"]["files"]
            if entry["mtime"] != mtime(entry["path"])
        ]

    def mtime(path):
        if not os.path.exists(path):
            return None
        seconds, nanoseconds = divmod(os.stat(path).st_mtime_ns, 10**9)
        return f"{seconds}.{nanoseconds // 1000:06d}"

    assert (record["format"], record["problem"]) == (1, None)
    assert record["depends"]["variables"]["LD_LIBRARY_PATH"] == ""
    assert stale() == []
    pip.add_torch("2.6.0")
    assert str(pip.torch / "version.py") in stale()
