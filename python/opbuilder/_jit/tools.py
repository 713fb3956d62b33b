"""Finds CMake and Ninja, and runs them with progress."""

from __future__ import annotations

import functools
import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import _installing
from .._errors import BuildError

QUIET_SECONDS = 5.0
REPEAT_SECONDS = 15.0


@functools.cache
def find(tool: str) -> str:
    """The copy that was installed with us, whether or not the environment is activated."""
    folders = []
    spec = importlib.util.find_spec(tool)
    if spec and spec.origin:
        # The program itself, since its wrapper in bin/ starts a Python.
        package = Path(spec.origin).parent
        folders += [package / "data" / "bin", package.parents[3] / "bin", package.parent / "bin"]
    folders += [Path(sysconfig.get_path("scripts")), Path(sys.prefix, "bin")]
    folders.append(Path(sys.prefix, "Library", "bin"))
    path = os.pathsep.join([*map(str, folders), os.environ.get("PATH", os.defpath)])
    found = shutil.which(tool, path=path)
    if not found:
        raise BuildError(f"{tool} was not found.\nFix: {_installing.command(tool)}")
    return found


class Progress:
    """Says what is going on, once a build has been silent for a while."""

    def __init__(self, label: str, verbose: bool) -> None:
        self.label, self.verbose = label, verbose
        self.step = "starting"
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._report, daemon=True)

    def __enter__(self) -> Progress:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _report(self) -> None:
        start, wait = time.monotonic(), QUIET_SECONDS
        while not self._done.wait(wait):
            seconds = time.monotonic() - start
            print(f"opbuilder: {self.label}: {self.step} ({seconds:.0f} s)", file=sys.stderr)
            wait = REPEAT_SECONDS

    def see(self, line: str) -> None:
        if self.verbose:
            sys.stderr.write(line)
        if match := re.match(r"\[(\d+)/(\d+)\] ", line):
            self.step = f"building, {match[1]} of {match[2]} steps done"


def _decode(line: bytes) -> str:
    if os.name == "nt":
        # MSVC writes in the console's code page, and ends lines its own way.
        return line.decode(errors="replace").replace("\r\n", "\n")
    return os.fsdecode(line)


def run(
    command: Sequence[str | Path], env: Mapping[str, str], progress: Progress | None = None
) -> tuple[bool, str]:
    """Whether the command succeeded, and what it printed."""
    lines = []
    with subprocess.Popen(
        command,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        umask=0o022,
    ) as process:
        assert process.stdout
        try:
            for raw in process.stdout:
                lines.append(_decode(raw))
                if progress:
                    progress.see(raw.decode(errors="replace"))
        except BaseException:
            # Ninja passes this on to its compilers.
            process.send_signal(signal.SIGTERM)
            raise
    return process.returncode == 0, "".join(lines)
