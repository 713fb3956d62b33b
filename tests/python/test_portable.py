"""The Python package, in an interpreter that lacks what Windows lacks."""

import sys

from support.project import run, with_sources

# The standard library settles on its own ways first. Only our code then sees Windows.
PRELUDE = """
import concurrent.futures, ctypes, importlib, mmap, os, pathlib, pkgutil, platform, shutil, signal
import socket, subprocess, sys, sysconfig, tempfile, types, urllib.request, uuid
sysconfig.get_paths(), platform.machine()
if {with_torch}:
    import torch, torch.distributed, torch.utils.cpp_extension
for name in "fcntl grp posix pty pwd resource termios tty".split():
    sys.modules[name] = None
absent = {{
    os: "O_CLOEXEC O_DIRECTORY O_NOFOLLOW RTLD_NOLOAD chown fork geteuid getgid getpgrp getuid "
    "killpg nice register_at_fork sched_getaffinity setsid statvfs sysconf tcgetpgrp uname",
    signal: "SIGALRM SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1 SIGUSR2",
    socket: "AF_UNIX SO_PEERCRED recv_fds send_fds",
    mmap: "PROT_READ",
    sys: "getdlopenflags",
}}
for module, names in absent.items():
    for name in names.split():
        delattr(module, name)
sys.platform = "win32"
"""


def as_on_windows(code, folder, with_torch=False):
    script = PRELUDE.format(with_torch=with_torch) + code
    return run(sys.executable, "-B", "-c", script, env=with_sources(LOCALAPPDATA=folder))


def test_every_module_imports(folder):
    code = """
import opbuilder
def walk(path, prefix):
    for module in pkgutil.iter_modules(path, prefix):
        # These do their work as they are imported, or need a package that only a build has.
        apart = "__main__", ".stubs", ".setuptools", ".build_meta"
        refused = "._install", "._publish", ".supervise", ".compiling"
        if not module.name.endswith(apart + refused):
            imported = importlib.import_module(module.name)
            print("imported", module.name)
            walk(getattr(imported, "__path__", []), module.name + ".")
walk(opbuilder.__path__, "opbuilder.")
"""
    names = "opbuilder._jit.building", "opbuilder.comm._handover", "opbuilder._runtime.probe"
    as_on_windows(code, folder, with_torch=True).ok(*(f"imported {name}" for name in names))


def test_the_cache_is_locked_and_pruned(folder):
    code = """
held = set()
def locking(descriptor, mode, size):
    file = os.fstat(descriptor).st_ino
    if mode == "take" and file in held:
        raise PermissionError
    held.symmetric_difference_update({file})
sys.modules["msvcrt"] = types.SimpleNamespace(locking=locking, LK_NBLCK="take", LK_UNLCK="free")

from opbuilder import _gpus, _settings
from opbuilder._runtime import cache, cpu, entries
os.environ.pop("XDG_CACHE_HOME", None), os.environ.pop("OPBUILDER_CACHE_DIR", None)
root = _settings.cache_root()
busy, idle = (cache.make_folder(root / f"jit/{name}-{'0' * 16}") for name in ("busy", "idle"))
with entries.locked(idle, wait=True):
    pass
with entries.locked(busy, wait=True):
    print("pruned", [entry.path.name[:4] for entry in entries.prune(root, 0)])
print(root, cache.open_to_all(root), held, platform.machine() in cpu.features())
_gpus.models()
"""
    as_on_windows(code, folder).ok("pruned ['idle']", f"{folder}/opbuilder None set() True")
