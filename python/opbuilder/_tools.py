"""Finds CMake and Ninja, and runs them with progress."""

from __future__ import annotations

import functools
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import _installing
from ._errors import BuildError
from ._progress import Progress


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
