"""The search among programs and folders that misbehave, or that cannot be trusted."""

import os
import shutil

import pytest
from support import mocks
from support.project import write

SELECT = "include(SelectHostCompiler)\nopbuilder_select_host_compiler(HOST)\nshow(HOST)"
MISBEHAVIOUR = {
    "sleep 600 & sleep 600": "no answer in 1 s",
    "exec yes": "prints without end",
    r"printf '\377\376;[\"\\ error\001\n'; exit 3": "exit status 3",
    "kill -SEGV $$": "Segmentation fault",
}


@pytest.fixture
def search(isolated, conda):
    """A toolkit that accepts GCC 13, and as yet no compiler."""
    mocks.toolkit(conda.add_torch(cuda="12.6").prefix, "12.6", mocks.TARGET)
    isolated.python = conda.python
    return isolated.write(SELECT, "NONE")


def peer(conda, name):
    return mocks.conda_prefix(conda.prefix.parent / name)


def script(path, text):
    return write(path, f"#!/bin/sh\n{text}\n", executable=True)


def logged(path, log):
    """Makes the program note each run."""
    path.write_text(path.read_text().replace("\n", f"\necho \"$*\" >> '{log}'\n", 1))
    return path


@pytest.mark.parametrize(("text", "message"), MISBEHAVIOUR.items())
def test_a_compiler_that_misbehaves_is_passed_over(search, conda, text, message):
    search.env["OPBUILDER_TIMEOUT"] = "1" if "sleep" in text else ""
    script(conda.prefix / "bin/g++", text)
    assert len(search.configure().fails("no host compiler fits", message).output) < 2500
    assert message in search.record["host_compiler"]["candidates"][0]["rejected"]
    good = mocks.compiler(peer(conda, "good") / "bin/g++", 12)
    assert search.configure().ok().value("HOST") == str(good)


@pytest.mark.parametrize(("text", "message"), MISBEHAVIOUR.items())
def test_an_nvcc_or_an_interpreter_that_misbehaves(search, conda, folder, text, message):
    search.env["OPBUILDER_TIMEOUT"] = "1" if "sleep" in text else ""
    script(conda.prefix / "bin/nvcc", text)
    search.configure().fails("no CUDA toolkit fits", "does not run", message)
    search.python = script(folder / "python", text)
    result = search.write("find_package(OpBuilder REQUIRED)", "NONE").configure()
    assert len(result.fails("is not a working Python", message).output) < 2000
    assert search.record["problem"]["fix"]


def test_a_torch_whose_import_hangs(search, conda):
    conda.add_torch(code="import time; time.sleep(600)")
    search.configure("-DOPBUILDER_TIMEOUT=1").fails("did not finish in 12 s", "OPBUILDER_TIMEOUT=6")


def test_a_bad_time_limit(search, conda):
    mocks.compiler(conda.prefix / "bin/g++", 12)
    search.configure("-DOPBUILDER_TIMEOUT=soon").ok("OPBUILDER_TIMEOUT=soon is no number")


def test_loops_of_links(search, conda, folder):
    good = mocks.compiler(peer(conda, "good") / "bin/g++", 12)
    loops = [
        conda.prefix.parent / "loop",
        folder / "cuda",
        folder / "cxx",
        conda.prefix / "bin/g++",
    ]
    for path in loops:
        path.symlink_to(path)
    (peer(conda, "inner") / "bin").symlink_to("bin")
    search.env.update(CUDA_HOME=loops[1], CXX=loops[2], PATH=f"/usr/bin:/bin:{loops[1]}")
    result = search.configure().ok(
        f"the environment {loops[0]}, which is a loop of symbolic links",
        f"CUDA_HOME ({loops[1]}): is a loop",
        f"CXX ({loops[2]}): is a loop",
    )
    assert result.value("HOST") == str(good)
    search.python = loops[1]
    search.write("find_package(OpBuilder REQUIRED)", "NONE").configure().fails("is a loop")


def test_peers_that_cannot_be_read(search, conda):
    if os.getuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root can read everything, and there is no setpriv to change that")
        search.wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    good = mocks.compiler(peer(conda, "a-good") / "bin/g++", 12)
    for name in "wxyz":
        mocks.compiler(mocks.toolkit(peer(conda, name), "12.6", math=False) / "bin/g++", 12)
    (conda.prefix / "bin/nvcc").unlink()
    mocks.toolkit(good.parents[1], "12.6")
    mocks.library(conda.prefix / "lib/libcudart.so.12")
    registry = write(search.env["HOME"] / ".conda/environments.txt", "")
    parts = "z", "y/bin", "x/bin/g++", "x/bin/nvcc", "w/include/cuda_runtime_api.h", "w/bin/g++"
    closed = [registry, *(conda.prefix.parent / part for part in parts)]
    for path in closed:
        path.chmod(0)
    try:
        result = search.configure()
    finally:
        for path in closed:
            path.chmod(0o755)
    assert result.ok("/envs/z, which cannot be read").value("HOST") == str(good)


def test_200_peers_cost_few_trials_and_a_short_message(search, conda, folder):
    log = folder / "log"
    logged(conda.prefix / "bin/nvcc", log)
    for number in range(200):
        path = mocks.compiler(peer(conda, f"p{number}") / "bin/g++", 12 if number % 2 else 14)
        write(path.with_name("g++.broken"), "trial\nerror: no")
    result = search.configure().fails("no host compiler fits", "and 185 more")
    assert len(result.output.splitlines()) < 40
    assert len(search.record["host_compiler"]["candidates"]) == 200
    assert log.read_text().count("trial.cpp") == 3


@pytest.mark.parametrize("part", ["open/bin/g++", "open/bin", "open", "target"])
def test_a_compiler_that_any_user_could_replace_is_not_run(search, conda, folder, part):
    log, envs = folder / "log", conda.prefix.parent
    compiler = peer(conda, "open") / "bin/g++"
    if part == "target":
        compiler.parent.mkdir()
        compiler.symlink_to(logged(mocks.compiler(envs / "target/g++", 12), log))
    else:
        logged(mocks.compiler(compiler, 12), log)
    (envs / part).chmod(0o777)
    result = search.configure().fails(f"not run, since any user can write to {envs / part}")
    assert not log.exists()

    (command,) = [line for line in result.output.splitlines() if "chmod" in line]
    search.shell(command.partition(": ")[2]).ok()
    assert (envs / part).stat().st_mode & 0o777 == 0o775, "its group can still write"
    assert search.configure().ok().value("HOST") == str(compiler)


def test_a_compiler_that_the_user_names_is_theirs_to_trust(search, conda):
    compiler = search.env["CXX"] = mocks.compiler(peer(conda, "open") / "bin/g++", 12)
    compiler.chmod(0o777)
    for _ in range(2):
        assert search.configure().ok().value("HOST") == str(compiler)


@pytest.mark.parametrize("on_path", [False, True])
def test_an_nvcc_that_any_user_could_replace_is_not_run(search, conda, folder, on_path):
    (conda.prefix / "bin/nvcc").unlink()
    root = mocks.toolkit(peer(conda, "open"), "12.6")
    (root / "bin/nvcc.profile").unlink()
    logged(root / "bin/nvcc", folder / "log").chmod(0o757)
    if on_path:
        search.env["PATH"] += f":{root}/bin"
    search.configure().fails(f"any user can write to {root}/bin/nvcc")
    assert not (folder / "log").exists()


def test_in_a_folder_like_tmp_a_strangers_environment_is_not_run(search, conda, folder):
    if os.getuid() != 0:
        pytest.skip("only root can give a folder to a stranger")
    prefix = peer(conda, "theirs")
    logged(mocks.compiler(prefix / "bin/g++", 12), folder / "log")
    prefix.parent.chmod(0o1777)
    os.chown(prefix, 54321, 54321)
    search.configure().fails(f"any user could have made {prefix}")
    assert not (folder / "log").exists()
    os.chown(prefix, 54321, os.getgid())
    search.configure().ok("a neighbouring conda environment")
