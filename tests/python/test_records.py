"""Format 1 of the environment record: every reader opens old ones, and new ones keep its fields.

The first release wrote the files in records/, in conda environments. They are never rewritten.
"""

import json
import os
import sys
import sysconfig
import types
from pathlib import Path

import pytest
from opbuilder import BuildError, _cmake
from opbuilder._diagnose import doctor, explain, torch_index
from opbuilder._jit import manifest
from opbuilder._jit.tree import Tree
from opbuilder._run import variables
from opbuilder._runtime import verify
from support import mocks
from support.project import run

RECORDS = Path(__file__).with_name("records")
NAMES = "cpu", "cuda", "refused"


def stored(name):
    return json.loads((RECORDS / f"format_1_{name}.json").read_bytes())


@pytest.fixture
def serve(monkeypatch, folder):
    """Makes a stored record the one that the commands get, with the part that is never stored."""
    monkeypatch.setenv("OPBUILDER_CACHE_DIR", str(folder))

    def use(name):
        private = {"pip": "pip install", "conda": None, "blocked": [], "seconds": 120}
        record = {**stored(name), "_private": {**private, "briefs": {}, "notes": []}}
        monkeypatch.setattr(_cmake, "run_script", lambda *_: record)
        # The record's interpreter is not on this machine.
        monkeypatch.setattr(doctor, "_stale", lambda _: [])
        return record

    return use


@pytest.mark.parametrize(
    ("name", "status", "expected"),
    [
        ("cpu", 0, ["2.14.1, no CUDA, C++20", "* GCC 12.2", "Nothing blocks"]),
        ("cuda", 0, ["* CUDA 12.6.85", "- CUDA 13.0.88", "80-real 90", "pybind11=2.13"]),
        ("refused", 1, ["error: CUDA is needed", "Fix: conda install"]),
    ],
)
def test_doctor_shows_them_whole(serve, capsys, name, status, expected):
    serve(name)
    assert doctor.run(None, as_json=False) == status
    screen = capsys.readouterr().out
    assert [text for text in expected if text not in screen] == []
    doctor.run(None, as_json=True)
    report = json.loads(capsys.readouterr().out)
    assert {field: report[field] for field in stored(name)} == stored(name)


@pytest.mark.parametrize(("name", "torch"), [("cpu", "2.14.1 without"), ("cuda", "2.5.1 for CUDA")])
def test_explain_judges_by_them(serve, capsys, folder, name, torch):
    serve(name)["python"]["executable"] = sys.executable
    gone = mocks.library(folder / "gone/libtorch_cuda_cpp.so")
    module = mocks.library(folder / "ops.so", "", gone)
    gone.unlink()
    assert explain.run(str(module), None, [], False, True) == 1
    assert f"this environment has torch {torch}" in capsys.readouterr().out


def test_torch_index_takes_the_toolkit(serve):
    serve("cuda")
    assert torch_index._version(None)[0] == "12.6.85"


def test_run_reports_the_choices_or_the_refusal(capsys):
    variables.report(
        variables.Choices({}, {}, "", stored("cuda") | {"_private": {"guessed": False}})
    )
    assert "torch 2.5.1, GCC 12.2 (/usr/bin/c++)" in capsys.readouterr().err
    with pytest.raises(BuildError, match=r"(?s)CUDA is needed.*Fix: conda install"):
        _cmake.raise_problem(stored("refused"))


@pytest.mark.parametrize("name", NAMES)
def test_the_jit_loader_reads_them_and_tells_when_they_are_stale(name, folder, monkeypatch):
    (folder / "opbuilder-environment.json").symlink_to(RECORDS / f"format_1_{name}.json")
    record = Tree.record.fget(types.SimpleNamespace(binary=folder))
    assert record == stored(name)

    depends = record["depends"]
    monkeypatch.setattr(os, "environ", depends["variables"].copy())
    assert not manifest.environment_is_unchanged(depends)
    # The interpreter again, with the size and the time that were recorded.
    python, absent = depends["files"][0], next(f for f in depends["files"] if not f["mtime"])
    python["path"], depends["files"] = folder / "python", [python, absent]
    run("truncate", "-s", python["size"], python["path"]).ok()
    run("touch", "-d", f"@{python['mtime']}", python["path"]).ok()
    assert manifest.environment_is_unchanged(depends)
    os.environ["LD_PRELOAD"] = "other"
    assert not manifest.environment_is_unchanged(depends)


@pytest.mark.parametrize("name", NAMES)
def test_the_check_after_linking_reads_them(name):
    cause = verify.of_target(OSError("undefined symbol: f"), RECORDS / f"format_1_{name}.json")
    assert cause.text == "nothing that it links defines f."


def kinds(value, path=""):
    """The types that each field has. The items of a list or a table count as one field."""
    found = {(path, type(value))}
    if isinstance(value, list) or path.endswith((".components", ".variables")):
        for item in value.values() if isinstance(value, dict) else value:
            found |= kinds(item, f"{path}[]")
    elif isinstance(value, dict):
        for name, item in value.items():
            found |= kinds(item, f"{path}.{name}")
    return found


def test_a_new_record_has_each_field_with_the_same_meaning(cuda, real_toolkit, folder):
    root, release = real_toolkit
    other = cuda.env["CUDAToolkit_ROOT"] = mocks.toolkit(folder / "old", "10.2")
    cuda.env["TORCH_CUDA_ARCH_LIST"] = "8.0;9.0+PTX"
    cuda.env["OPBUILDER_TIMEOUT"] = "soon"
    cuda.example("cuda").configure().ok()
    new, old = cuda.record, stored("cuda")
    refusal = cuda.configure("-DCMAKE_CUDA_ARCHITECTURES=3").fails("Fix: ")
    assert cuda.record["problem"]["fix"] == refusal.fix

    had, has = kinds(old) | kinds(stored("refused")), kinds(new) | kinds(cuda.record)
    assert {path for path, _ in had} - {path for path, _ in has} <= {".toolkit.missing[]"}
    filled = {path for path, kind in had if kind is not type(None)}
    assert {(path, kind) for path, kind in has if path in filled} - had <= {
        (path, type(None)) for path in filled
    }

    # The same project, settings and version of torch.
    for section in ("format", "problem", "backend", "architectures", "gpus"):
        assert old[section] == new[section] or old[section].items() <= new[section].items()
    for field in ("version", "hip", "cxx_standard", "cxx11_abi", "found_through"):
        assert new["torch"][field] == old["torch"][field]
    binary = f"./axpy-native.opbuilder{sysconfig.get_config_var('EXT_SUFFIX')}"
    assert {**old["modules"][0], "binary": binary}.items() <= new["modules"][0].items()

    python, torch, toolkit = new["python"], new["torch"], new["toolkit"]
    assert python["executable"] == str(cuda.python) == f"{python['prefix']}/bin/python"
    assert python["version"] == "{}.{}".format(*sys.version_info)
    assert torch["cuda"] == release
    assert f"{torch['root']}/lib/libtorch_cpu.so" in torch["libraries"]
    assert (toolkit["root"], toolkit["nvcc"]) == (root, f"{root}/bin/nvcc")
    assert toolkit["version"].startswith(release) and toolkit["found_through"] == "CUDA_HOME"
    cudart = toolkit["components"]["cudart"]
    assert cudart["header_version"] == release and "/libcudart.so" in cudart["library"]
    assert Path(cudart["include_dir"], "cuda_runtime_api.h").exists()
    assert {row["path"]: bool(row["rejected"]) for row in toolkit["candidates"]} == {
        str(other): True,
        root: False,
    }
    for compiler in (new["cxx_compiler"], new["host_compiler"]):
        assert run(compiler["path"], "--version").ok(compiler["version"])
    assert new["jobs"]["compilers"] >= 1 and new["jobs"]["nvcc_threads"] >= 1
    (finding,) = [f for f in new["findings"] if "OPBUILDER_TIMEOUT" in f["message"]]
    assert finding["severity"] == "warning" and finding["message"] in new["notes"]

    assert new["depends"]["variables"].items() >= {"CUDA_HOME": root, "CUDACXX": ""}.items()
    (file,) = [f for f in new["depends"]["files"] if f["path"] == f"{torch['root']}/version.py"]
    status = os.stat(file["path"])
    microseconds = status.st_mtime_ns // 1000
    assert file["mtime"] == f"{microseconds // 10**6}.{microseconds % 10**6:06}"
    assert file["size"] == status.st_size
