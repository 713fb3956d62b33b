"""Launches a compiler: from ccache if that has the object, or else on a trimmed source.

Usage: launcher.compile SETTINGS [--uncached] [ccache] COMPILER ARGUMENT...

Trimming is only ever a shortcut. A compile that fails with it is repeated without it, so the user
sees the real errors, and nothing fails that would have compiled.
"""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from .. import MAIN
from ..command import OUT_OF_MEMORY, exit_status
from . import ccache, comparing, trimming
from .job import Job, Settings
from .tools import Tools

UNCACHED = "--uncached"


def _compare(job: Job, tools: Tools, trimmer: str) -> bool:
    found = comparing.differences(job, tools, trimmer)
    if found:
        lines = [f"OpBuilder: error: {job.sources[0]} differs when trimmed.", *found[:40]]
        lines.append("Fix: set OPBUILDER_TRIM=OFF, and please report it")
    else:
        verdict = "is not trimmed" if found is None else "is the same when trimmed"
        lines = [f"OpBuilder: {job.sources[0]} {verdict}."]
    print("\n".join(lines), file=sys.stderr)
    return not found


def _trimmed(job: Job, settings: Settings) -> int | None:
    """None if it was not tried."""
    tools = Tools(settings)
    trimmer = None if tools.has_failed(job) else tools.trimmer()
    if not trimmer:
        return None
    if settings.trim == "COMPARE" and not _compare(job, tools, trimmer):
        return 1
    start = time.monotonic()
    # The first build would only be the longer for it.
    done = trimming.attempt(job, tools, trimmer, settings.reloads and os.path.exists(job.output))
    was_stopped = done.returncode < 0 or OUT_OF_MEMORY.search(done.stderr.decode(errors="replace"))
    if not done.returncode or was_stopped:
        sys.stdout.buffer.write(done.stdout)
        sys.stderr.buffer.write(done.stderr)
        return done.returncode
    middle = time.monotonic()
    status = subprocess.run(job.words, close_fds=False).returncode
    if not status:
        # Where the attempt costs about as much as the compile, its neighbours have little to gain.
        is_costly = middle - start > 0.7 * (time.monotonic() - middle)
        with contextlib.suppress(OSError):
            tools.remember_failure(job, done.stdout + done.stderr, is_costly)
    return status


def _launch(file: str, words: list[str], is_uncached: bool) -> int | None:
    """None if the command is to run as it is."""
    theirs = words[0] if os.path.basename(words[0]) == "ccache" else ""
    job, settings = Job(words[bool(theirs) :]), Settings(**json.loads(Path(file).read_bytes()))
    if not job.is_plain:
        return None
    may_cache = theirs or (settings.ccache and settings.cache and not settings.reloads)
    if may_cache and not is_uncached and settings.trim != "COMPARE":
        again = [sys.executable, "-ISB", MAIN, "launcher.compile", file, UNCACHED]
        with contextlib.suppress(OSError):
            if (status := ccache.run(job, settings, theirs, again)) is not None:
                return status
    return _trimmed(job, settings) if settings.trim != "OFF" and trimming.fits(job) else None


def main(file: str, words: list[str]) -> int:
    is_uncached, status = words[0] == UNCACHED, None
    words = words[is_uncached:]
    # A cache that is read-only or full, or a file of flags that the compiler will complain of.
    with contextlib.suppress(OSError, ValueError):
        status = _launch(file, words, is_uncached)
    if status is None:
        os.execvp(words[0], words)
    return exit_status(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
