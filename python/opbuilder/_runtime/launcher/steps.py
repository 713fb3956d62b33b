"""Runs the steps of a compile, and holds back what they print."""

from __future__ import annotations

import functools
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

Done = subprocess.CompletedProcess[bytes]


def run(words: Sequence[str | Path], **variables: str) -> Done:
    # Open files stay, for make's job slots.
    environment = {**os.environ, **variables}
    return subprocess.run(words, capture_output=True, env=environment, close_fds=False)


def in_turn(*commands: Sequence[str | Path]) -> Done:
    """Until one fails."""
    messages = b""
    for words in commands:
        done = run(words)
        done.stderr = messages = messages + done.stderr
        if done.returncode:
            break
    return done


@functools.cache
def is_gcc(compiler: str) -> bool:
    return b"Free Software" in run([compiler, "--version"]).stdout
