"""Runs the steps of a compile, and holds back what they print."""

from __future__ import annotations

import functools
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

Done = subprocess.CompletedProcess[bytes]
#: Names the ccache that has called the launcher.
CCACHE = "_OPBUILDER_CCACHE"
CCACHES_ERROR = re.compile(rb"(?m)^ccache: ")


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


def cached_by_text(words: Sequence[str | Path]) -> Done:
    """Compiles preprocessed text. Projects often build one source twice, with other macros."""
    if program := os.environ.get(CCACHE):
        # Ccache has set that, against a compiler that calls it again.
        done = run(["env", "-u", "CCACHE_DISABLE", program, *words], CCACHE_NODIRECT="1")
        if not (done.returncode and CCACHES_ERROR.search(done.stderr)):
            return done
    return run(words)


@functools.cache
def is_gcc(compiler: str) -> bool:
    return b"Free Software" in run([compiler, "--version"]).stdout
