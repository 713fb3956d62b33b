"""Load binaries in a fresh process, as a user's would, and say why that fails.

Usage: attempt [--cache FOLDER] [--copy] [--seconds N] PLAN

PLAN is a JSON list of what to load. Each has a `file`, the modules to `import` before it, and
perhaps the `root` that they lie in. With --copy it is just a file, which is loaded from the cache.
Prints a JSON object: `symptom`, `cause` and `fix`, all empty if everything loads, and `code`, which
is "noexec" where a mount is to blame.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from typing import Any

from .failures import Cause, of_system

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


def attempt(plan: list[dict[str, Any]], cache: str, seconds: int) -> tuple[str, Cause]:
    command = [sys.executable, "-B", "-c", LOAD, json.dumps(plan)]
    # A file, since a process that the module starts would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        try:
            status = subprocess.call(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            fix = f"if it is only slow, export OPBUILDER_TIMEOUT={seconds // 2}"
            return f"no end after {seconds} s", Cause("it hangs as it starts.", fix)
        log.seek(0)
        output = log.read().decode(errors="replace").strip()
    if status == 0 and output.endswith(DONE):
        return "", Cause("", "")

    # A traceback ends with its exception, which may have several lines.
    ending = re.split(r"(?m)^Traceback .*\n(?: .*\n)*", output)[-1]
    lines = ending.splitlines()[-6:]
    cause = "its own code, or its package's, fails as it starts."
    if status < 0 or not lines:
        lines.append(f"{signal.strsignal(-status)}" if status < 0 else f"exit status {status}")
    fix = "correct that, and rebuild it"
    if status == -signal.SIGILL:
        cause, fix = "it uses instructions that this CPU lacks.", "rebuild it on this machine"
    return "\n".join(lines), of_system(output, plan[-1]["file"], cache) or Cause(cause, fix)


def attempt_from_cache(file: str, cache: str, seconds: int) -> tuple[str, Cause]:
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
        symptom, cause = attempt_from_cache(args.plan, args.cache, args.seconds)
    else:
        symptom, cause = attempt(json.loads(args.plan), args.cache, args.seconds)
    outcome = {"symptom": symptom, "cause": cause.text, "fix": cause.fix, "code": cause.code}
    print("\n" + json.dumps(outcome))


if __name__ == "__main__":
    main()
