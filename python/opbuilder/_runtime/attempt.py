"""Load binaries in a fresh process, as a user's would, and say why that fails.

Usage: attempt [--cache FOLDER] [--copy] [--seconds N] PLAN

PLAN is a JSON list of what to load. Each has a `file`, the modules to `import` before it, and
perhaps the `root` that they lie in. With --copy it is just a file, which is loaded from the cache.
Prints a JSON object: `symptom`, `cause` and `fix`, all empty if everything loads.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

DONE = "everything has loaded"
LOAD = f"""
import ctypes, importlib, json, os, sys
for step in json.loads(sys.argv.pop()):
    sys.path[:0] = filter(None, [step.get("root")])
    for name in step["import"]:
        importlib.import_module(name)
    ctypes.CDLL(step["file"], mode=sys.getdlopenflags())
os.write(2, {DONE.encode()!r})
os._exit(0)
"""


def is_noexec(path: str | Path) -> bool:
    if sys.platform == "linux":
        with suppress(OSError):
            return bool(os.statvfs(path).f_flag & os.ST_NOEXEC)
    return False


def another_cache() -> str:
    places = [Path.home() / ".cache", Path.home(), Path(sys.prefix), Path("/var/tmp"), Path("/tmp")]
    for place in places:
        if os.access(place, os.W_OK) and not is_noexec(place):
            return f"export OPBUILDER_CACHE_DIR={shlex.quote(str(place / 'opbuilder-cache'))}"
    return "set OPBUILDER_CACHE_DIR to a folder on a file system that is not mounted noexec"


def needed_by(file: str) -> dict[str, str]:
    """The path of each library, by name."""
    try:
        listing = subprocess.run(["ldd", file], capture_output=True).stdout
    except OSError:
        return {}
    return dict(re.findall(r"\t(\S+) => (/.*) \(0x", os.fsdecode(listing)))


def thread_local_size(path: str) -> int:
    """The size in memory of a 64-bit library's PT_TLS segment."""
    with open(path, "rb") as file:
        start, count = struct.unpack("32xQ16xH", file.read(58))
        file.seek(start)
        segments = struct.iter_unpack("I36xQ8x", file.read(56 * count))
    return sum(size for kind, size in segments if kind == 7)


def preload(*paths: str) -> str:
    return f"export LD_PRELOAD={shlex.quote(':'.join(paths))}${{LD_PRELOAD:+:$LD_PRELOAD}}"


def known_cause(output: str, file: str, cache: str = "") -> tuple[str, str] | None:
    """The cause and the fix, where a file is sound and the system still refuses it."""
    libraries = needed_by(file)
    closed = [path for path in [file, *libraries.values()] if is_noexec(path)]
    if closed and "failed to map segment" in output:
        if cache and Path(closed[0]).resolve().is_relative_to(Path(cache).resolve()):
            return f"the cache, {cache}, is on a file system mounted noexec.", another_cache()
        return (
            f"{closed[0]} is on a file system mounted noexec.",
            "build or install it on another file system",
        )
    sanitizers = [path for name, path in libraries.items() if re.match(r"lib.*[alt]san\b", name)]
    if sanitizers and re.search("runtime does not come first|static TLS", output):
        # It must find __cxa_throw as it starts, and Python itself never frees everything.
        cxx = [path for name, path in libraries.items() if name.startswith("libstdc++")]
        return (
            "it was built with -fsanitize, whose runtime must be loaded before all else.",
            preload(*sanitizers, *cxx) + " ASAN_OPTIONS=detect_leaks=0",
        )
    if match := re.search(r"Error: (.*): cannot allocate memory in static TLS", output):
        path = libraries.get(match[1], match[1])
        fix = preload(path)
        if path == file or " " in path:
            # LD_PRELOAD takes no space, and would put a module in programs that are not Python.
            room = thread_local_size(path) + 8192
            fix = f"export GLIBC_TUNABLES=glibc.rtld.optional_static_tls={room}"
        return f"{path} needs more thread-local storage than is left after start-up.", fix
    if match := re.search(r"Error: (.*): cannot enable executable stack", output):
        return (
            f"{match[1]} asks for an executable stack, which this system refuses.",
            "link it with -Wl,-z,noexecstack",
        )
    return None


def attempt(plan: list[dict[str, Any]], cache: str, seconds: int) -> tuple[str, str, str]:
    command = [sys.executable, "-B", "-c", LOAD, json.dumps(plan)]
    # A file, since a process that the module starts would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        try:
            status = subprocess.call(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            fix = f"if it is only slow, export OPBUILDER_TIMEOUT={seconds // 2}"
            return f"no end after {seconds} s", "it hangs as it starts.", fix
        log.seek(0)
        output = log.read().decode(errors="replace").strip()
    if status == 0 and output.endswith(DONE):
        return "", "", ""

    # A traceback ends with its exception, which may have several lines.
    ending = re.split(r"(?m)^Traceback .*\n(?: .*\n)*", output)[-1]
    lines = ending.splitlines()[-6:]
    cause = "its own code, or its package's, fails as it starts."
    if status < 0 or not lines:
        lines.append(f"{signal.strsignal(-status)}" if status < 0 else f"exit status {status}")
    fix = "correct that, and rebuild it"
    if status == -signal.SIGILL:
        cause, fix = "it uses instructions that this CPU lacks.", "rebuild it on this machine"
    return "\n".join(lines), *(known_cause(output, plan[-1]["file"], cache) or (cause, fix))


def attempt_from_cache(file: str, cache: str, seconds: int) -> tuple[str, str, str]:
    """Where that cannot be written to, a JIT build goes to a temporary folder, and so does this."""
    try:
        folder = tempfile.TemporaryDirectory(dir=cache or None)
    except OSError:
        folder = tempfile.TemporaryDirectory()
    with folder:
        copy = shutil.copy(file, folder.name)
        return attempt([{"file": copy, "import": []}], os.path.dirname(folder.name), seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan")
    parser.add_argument("--cache", default="")
    parser.add_argument("--copy", action="store_true")
    parser.add_argument("--seconds", type=int, default=120)
    args = parser.parse_args()
    if args.copy:
        outcome = attempt_from_cache(args.plan, args.cache, args.seconds)
    else:
        outcome = attempt(json.loads(args.plan), args.cache, args.seconds)
    print("\n" + json.dumps(dict(zip(("symptom", "cause", "fix"), outcome, strict=True))))


if __name__ == "__main__":
    main()
