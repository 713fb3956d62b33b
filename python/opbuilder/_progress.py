"""What the user is told while a command or a build runs."""

from __future__ import annotations

import contextlib
import re
import sys
import threading
import time

from ._addresses import hide_secrets

QUIET_SECONDS = 5.0
REPEAT_SECONDS = 15.0


def say(*lines: str) -> None:
    for line in lines:
        print(f"opbuilder: {hide_secrets(line)}", file=sys.stderr, flush=True)


class Progress:
    """Says what is going on, once a build has been silent for a while."""

    def __init__(self, label: str, verbose: bool = False, step: str = "starting") -> None:
        self.label, self.verbose, self.step = label, verbose, step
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
            say(f"{self.label}: {self.step} ({seconds:.0f} s)")
            wait = REPEAT_SECONDS

    def see(self, line: str) -> None:
        if self.verbose:
            sys.stderr.write(line)
        if match := re.match(r"\[(\d+)/(\d+)\] ", line):
            self.step = f"building, {match[1]} of {match[2]} steps done"


def at_a_terminal(label: str, step: str) -> contextlib.AbstractContextManager[object]:
    """For a step of seconds, in a command whose output a program may be reading."""
    return Progress(label, step=step) if sys.stderr.isatty() else contextlib.nullcontext()
