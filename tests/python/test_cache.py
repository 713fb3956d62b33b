"""The JIT cache: what its key covers, and what it survives."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from support.jit import FORBID_PROCESSES, USES_HEADER, finish, wait_until
from support.project import run, write


def test_an_included_header_counts_even_when_it_looks_older(jit):
    write(jit.source, USES_HEADER)
    header = write(jit.source.with_name("value.h"), '#define VALUE "one"')
    jit.load().ok("<one>")
    old = header.stat()
    write(header, '#define VALUE "two"')
    os.utime(header, ns=(old.st_atime_ns, old.st_mtime_ns))
    jit.load().ok("<two>")
    header.touch()
    jit.load(before=FORBID_PROCESSES).ok("<two>")


def test_flags_torch_and_the_compiler_count_and_other_changes_do_not(jit, pip):
    jit.load().ok()
    jit.env["PATH"] += ":/elsewhere"
    pip.add_wheel("unrelated", "1.0")
    jit.load().ok()
    assert jit.compiles == 1

    jit.load("['-g']").ok()
    assert jit.compiles == 2
    pip.add_torch(abi=False)
    jit.load().ok()
    assert jit.compiles == 3
    jit.env["CXX"] = shutil.copy(jit.env["CXX"], jit.folder.parent / "bin/g++-other")
    jit.load().ok()
    assert jit.compiles == 4


def test_an_edit_during_the_build_is_not_lost(jit):
    jit.set_value("before")
    jit.stall.touch()
    process = jit.start_load()
    wait_until(lambda: jit.compiles == 1)
    jit.set_value("during")
    jit.stall.unlink()
    finish(process).ok("<before>")
    jit.load().ok("<during>")


@pytest.mark.parametrize("broken", [False, True])
def test_sixteen_processes_compile_once(jit, broken):
    if broken:
        write(jit.source, "int x = not_declared;")
    jit.stall.touch()
    processes = [jit.start_load() for _ in range(16)]
    # Each says so once it has waited a while.
    for process in processes:
        assert "opbuilder: m: " in process.stdout.readline()
    jit.stall.unlink()
    for result in map(finish, processes):
        result.fails("not_declared") if broken else result.ok("<default>")
    assert jit.compiles == 1


def test_a_build_killed_at_any_moment(jit):
    start = time.monotonic()
    jit.load().ok()
    duration = time.monotonic() - start
    for step in range(8):
        jit.set_value(step)
        process = jit.start_load()
        time.sleep(duration * step / 10)
        # Alone, it leaves its compilers running.
        (os.killpg if step % 2 else os.kill)(process.pid, signal.SIGKILL)
        process.wait()
        jit.load().ok(f"<{step}>")


@pytest.mark.parametrize(
    "pattern", ["**/*.so", "**/*.o", "manifests/*", "*/state", "**/build.ninja", "**/*"]
)
def test_a_damaged_entry(jit, pattern):
    jit.load().ok()
    for _ in range(2):
        (entry,) = (jit.cache / "jit").iterdir()
        files = [path for path in entry.glob(pattern) if path.is_file() and not path.is_symlink()]
        # Not what lies behind the links into torch.
        files = [path for path in files if entry in path.resolve().parents]
        assert files
        for path in files:
            path.write_bytes(b"\0" * path.stat().st_size)
        jit.load().ok("<default>")
        jit.source.write_text(jit.source.read_text() + "\n")


def in_namespace(script):
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if run(*wrapper[:3], "true").status:
        pytest.skip("needs mount namespaces")
    return wrapper


@pytest.mark.parametrize("kilobytes", [4, 100, 200, 260])
def test_a_full_disk(jit, kilobytes):
    jit.cache.mkdir()
    jit.wrapper = in_namespace(
        f"mount -t tmpfs -o size={kilobytes}k,mode=755 none cache; "
        '"$@" && exit 9; mount -o remount,size=100m cache; "$@"'
    )
    jit.load().ok("BuildError", "<default>")


def test_a_read_only_cache(jit):
    jit.load().ok()
    jit.wrapper = in_namespace('mount --bind -o ro cache cache && exec "$@"')
    jit.load(before=FORBID_PROCESSES).ok("<default>")
    jit.set_value("new")
    jit.load().ok("is read-only", "<new>")


@pytest.mark.parametrize("pattern", [".", "jit/*", "jit/*/builds/*/*.so"])
def test_nothing_is_loaded_that_any_user_could_have_written(jit, pattern):
    jit.load(before="import os; os.umask(0)").ok()
    jit.load(before=FORBID_PROCESSES).ok()
    path = jit.cache if pattern == "." else next(jit.cache.glob(pattern))
    path.chmod(0o1777)
    jit.load().fails(f"through {path}, since any user can write to it")


def test_the_size_limit_and_the_cache_command(jit):
    mine = write(jit.cache / "jit/my-notes/keep.txt", "")
    for flag in ("-DA", "-DB"):
        jit.load(f"[{flag!r}]").ok()
    assert jit.command("cache").ok("of 10.0G").output.count("jit/m-") == 2
    jit.command("cache", "prune").ok("removed 0 entries")
    jit.command("cache", "prune", "--size", "lots").fails("'lots' is not a size")

    jit.env["OPBUILDER_CACHE_SIZE"] = "1K"
    jit.load("['-DC']").ok()
    assert jit.command("cache", "list").ok().output.count("jit/m-") == 1
    jit.command("cache", "clear").ok("removed 1 entries")
    assert mine.exists()


def test_an_edit_during_a_build_that_fails_is_not_lost(jit):
    other = write(jit.source.with_name("z.cpp"), "broken")
    jit.set_value("before")
    jit.stall.touch()
    jit.env["MAX_JOBS"] = "1"
    code = "print(opbuilder.load('m', ['src/m.cpp', 'src/z.cpp']).value())"
    process = jit.start("-c", f"import opbuilder\n{code}")
    wait_until(lambda: jit.compiles == 1)
    jit.set_value("during")
    for compiled in jit.cache.rglob("m.cpp.o"):
        compiled.touch()
    jit.stall.unlink()
    finish(process).fails("broken")
    write(other, "")
    jit.run(code).ok("during")


def test_a_compiler_replaced_in_place(jit):
    jit.load().ok("<default>")
    script = Path(jit.env["CXX"])
    script.write_text(script.read_text().replace('c++ "$@"', """c++ -DVALUE='"new"' "$@" """))
    jit.load().ok("<new>")
