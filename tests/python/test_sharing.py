"""A cache that is shared: with other nodes, with running commands, with an image, with its user."""

import os
import signal

import pytest
from support import mocks
from support.jit import FORBID_PROCESSES, finish, wait_until
from support.project import run, write

NO_LOCKS = """
import errno, fcntl
def refuse(*_):
    raise OSError(errno.ENOLCK, "No locks available")
fcntl.flock = fcntl.lockf = refuse
"""
# As between two nodes of Lustre with localflock.
LOCKS_DO_NOTHING = "import fcntl; fcntl.flock = fcntl.lockf = lambda *_: None"


def test_without_locks_one_process_compiles_and_a_killed_one_holds_nobody_up(jit):
    jit.stall.touch()
    killed = jit.start_load(before=NO_LOCKS)
    wait_until(lambda: jit.compiles == 1 or killed.poll() is not None)
    assert killed.poll() is None, finish(killed).output
    os.killpg(killed.pid, signal.SIGKILL)
    killed.wait()
    jit.stall.unlink()
    processes = [jit.start_load(before=NO_LOCKS) for _ in range(4)]
    for process in processes:
        finish(process).ok("<default>")
    assert jit.compiles == 2
    assert len(list(jit.cache.glob("jit/*/tree-*"))) == 1


def test_builds_that_a_lock_does_not_keep_apart_each_get_their_own_code(jit):
    def start(text):
        code = f'#define VALUE "<{text}>"' + mocks.MODULE
        load = f"opbuilder.load_inline('m', {code!r}, no_implicit_headers=True)"
        return jit.start("-c", f"import opbuilder\n{LOCKS_DO_NOTHING}\nprint({load}.value())")

    finish(start("first")).ok()
    jit.stall.touch()
    processes = {}
    for count, text in enumerate("abc", start=2):
        processes[text] = start(text)
        wait_until(lambda count=count: jit.compiles == count)
    jit.command("cache", "clear").ok("removed 0 entries")
    jit.stall.unlink()
    for text, process in processes.items():
        finish(process).ok(f"<{text}>")
    for text in processes:
        finish(start(text)).ok(f"<{text}>")
    assert jit.compiles == 4


def test_a_filled_cache_serves_wherever_its_image_is_started(jit, pip):
    jit.load().ok()
    jit.env.update(OPBUILDER_JIT="OFF", HOME="/elsewhere", LD_LIBRARY_PATH="/usr/local/nvidia/lib")
    jit.env["PATH"] = f"/opt/more:{jit.env['PATH']}"
    jit.python = jit.python.with_name("python3")
    pip.add_wheel("unrelated", "1.0")
    # Layers keep whole seconds.
    for path in [*pip.torch.rglob("*"), *jit.cache.rglob("*.so")]:
        os.utime(path, (int(path.stat().st_mtime),) * 2)
    jit.load(before=FORBID_PROCESSES).ok("<default>")

    compiler, jit.env["CXX"] = jit.env["CXX"], "clang++"
    jit.load().fails("no build that is current")
    jit.env["CXX"] = compiler
    pip.add_torch(abi=False)
    jit.load().fails("no build that is current")


def test_an_image_that_was_built_with_no_gpu_serves_those_that_its_code_suits(cuda_jit):
    jit = cuda_jit
    jit.source = write(jit.folder / "m.cu", "__global__ void k() {}" + mocks.MODULE)
    jit.load().ok()
    del jit.env["TORCH_CUDA_ARCH_LIST"]
    jit.env.update(OPBUILDER_JIT="OFF", PATH=mocks.gpus(jit.folder / "smi", "8.6"))
    jit.load().ok("<default>")
    mocks.gpus(jit.folder / "smi", "9.0")
    jit.load().fails("no build that is current")


@pytest.mark.parametrize("kind", ["jit", "tools", "objects", "views", "provisioned", "downloads"])
def test_only_what_opbuilder_made_is_removed(jit, kind):
    mine = write(jit.cache / kind / "data-0123456789abcdef/keep.txt", "mine")
    jit.command("cache", "prune", "--size", "0").ok("removed 0 entries")
    jit.command("cache", "clear").ok("removed 0 entries")
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("route", ["run", "env", "activate"])
def test_what_a_running_command_uses_stays(jit, tmp_path, route):
    jit.env["OPBUILDER_CACHE_DIR"] = cache = tmp_path / "cache"
    jit.env["PYTHON"] = jit.python
    script = '"$PYTHON" -m opbuilder cache clear && $CXX --version'
    if route == "run":
        result = jit.command("run", "--", "sh", "-c", script)
    elif route == "activate":
        result = jit.run(f"import os; opbuilder.activate(); exit(os.system({script!r}) != 0)")
    else:
        script = f'"$PYTHON" -m opbuilder env >vars && . ./vars && {script}'
        result = run("sh", "-c", script, env=jit.env, cwd=jit.folder)
    result.ok("removed 0 entries", "which is in use")
    jit.command("cache", "clear").ok("removed 1 entries")
    assert not list(cache.glob("views/*"))
