"""The log of one command, and the programs that write to it."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .. import _settings
from .._addresses import hide_secrets
from .._runtime import cache, entries

TICK_SECONDS = 0.05
GRACE_SECONDS = 5


def _stop(process: subprocess.Popen[bytes], is_group: bool) -> None:
    send = os.killpg if is_group else os.kill
    # Ninja passes the first on to its compilers.
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            if is_group or process.poll() is None:
                send(process.pid, number)
            process.wait(GRACE_SECONDS)
            deadline = time.monotonic() + GRACE_SECONDS
            while is_group and time.monotonic() < deadline:
                os.killpg(process.pid, 0)
                time.sleep(TICK_SECONDS)


class Log:
    def __init__(self, folder: Path, verbose: bool) -> None:
        self.folder, self.verbose = folder, verbose
        self._parts: list[str] = []

    @property
    def last_line(self) -> str:
        """Of the program that is running, or "" if it has printed nothing."""
        last = self._parts[-1] if self._parts else ""
        return "" if last.startswith("$ ") else last.strip().rpartition("\n")[2].strip()

    def run(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        cwd: str | None = None,
        tick: Callable[[], None] = lambda: None,
    ) -> tuple[int, str]:
        """Its exit status and its output. `tick` is called again and again meanwhile."""
        self._parts.append(f"$ {shlex.join(command)}\n")
        output: list[str] = []
        # Only a build has a group of its own. Under pip, git may need the terminal for a password.
        is_group = cwd is not None
        with tempfile.NamedTemporaryFile(dir=self.folder) as sink, open(sink.name, "rb") as pipe:
            process = subprocess.Popen(
                command,
                env=environment,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                start_new_session=is_group,
            )
            try:
                while process.returncode is None:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(TICK_SECONDS)
                    if text := pipe.read().decode(errors="replace"):
                        output.append(text)
                        self._parts.append(text)
                        sys.stderr.write(hide_secrets(text) * self.verbose)
                    tick()
            except BaseException:
                _stop(process, is_group)
                raise
        return process.returncode, "".join(output)

    def keep(self) -> Path | None:
        """Writes it where it outlasts the command, if any disk has room."""
        text = hide_secrets("".join(self._parts)).encode(errors="replace")
        entry = _settings.cache_root() / "logs" / time.strftime(f"%Y%m%d-%H%M%S-{os.getpid()}")
        with contextlib.suppress(OSError), entries.locked(entry, wait=True):
            cache.make_folder(entry.parent)
            entry.mkdir(0o700)
            (entry / "install.log").write_bytes(text)
            return entry / "install.log"
        with contextlib.suppress(OSError):
            handle, name = tempfile.mkstemp(".log", "opbuilder-")
            with open(handle, "wb") as file:
                file.write(text)
            return Path(name)
        return None

    def __bool__(self) -> bool:
        return bool(self._parts)
