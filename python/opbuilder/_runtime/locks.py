"""Tells other processes, also on other machines, that something is being made or used.

A lock only saves work. On a cluster's file system it may hold on one node alone, so no result may
be right only because it held.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import platform
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

# Of a process on another machine, only the date of its file is known.
MARK_SECONDS = 7 * 86400
BATON_SECONDS = 90
HEARTBEAT_SECONDS = 10


@functools.cache
def _machine() -> str:
    """The same for processes whose numbers mean the same to each other."""
    name = platform.node()
    with contextlib.suppress(OSError):
        name += os.readlink("/proc/self/ns/pid")
        name += Path("/proc/sys/kernel/random/boot_id").read_text()
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:12]


def _is_gone(owner: str, idle: float, patience: float) -> bool:
    machine, _, rest = owner.partition("-")
    if machine != _machine() or sys.platform == "win32":
        return idle > patience
    try:
        os.kill(int(rest.partition("-")[0]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def mark(path: Path, pid: int | None = None) -> Path:
    """Says that a process uses `path`, until it ends or the returned file is removed."""
    owner = f"{_machine()}-{pid or os.getpid()}-{os.urandom(4).hex()}"
    file = path.with_name(f"{path.name}@{owner}")
    file.touch(0o644)
    return file


@contextlib.contextmanager
def marked(path: Path) -> Iterator[None]:
    file = mark(path)
    try:
        yield
    finally:
        file.unlink(missing_ok=True)


def is_marked(path: Path) -> bool:
    """Also removes the marks of processes that have ended."""
    found = False
    for file in path.parent.glob(f"{path.name}@*"):
        with contextlib.suppress(FileNotFoundError, PermissionError):
            idle = time.time() - file.stat().st_mtime
            if _is_gone(file.name.rpartition("@")[2], idle, MARK_SECONDS):
                file.unlink()
            else:
                found = True
    return found


if sys.platform == "win32":

    def _lock(descriptor: int, wait: bool) -> bool:
        import msvcrt

        # Its own way of waiting gives up after ten seconds.
        while True:
            try:
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
                return True
            except PermissionError:
                if not wait:
                    return False
                time.sleep(0.1)

    def _unlock(descriptor: int) -> None:
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:

    def _lock(descriptor: int, wait: bool) -> bool:
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_UN)


def _take_baton(baton: Path, wait: bool) -> bool:
    while True:
        with contextlib.suppress(FileExistsError), open(baton, "x") as file:
            file.write(f"{_machine()}-{os.getpid()}")
            return True
        # Opening it makes NFS ask for its date again.
        with contextlib.suppress(FileNotFoundError), open(baton) as file:
            idle = time.time() - os.fstat(file.fileno()).st_mtime
            if _is_gone(file.read(), idle, BATON_SECONDS):
                baton.unlink()
            elif not wait:
                return False
        time.sleep(0.1)


@contextlib.contextmanager
def _holding(baton: Path) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            with contextlib.suppress(OSError):
                os.utime(baton)

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        done.set()
        heart.join()
        baton.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(path: Path, wait: bool) -> Iterator[bool]:
    """Yields whether the lock is held. It is free again when its holder dies."""
    with contextlib.ExitStack() as stack:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o664)
        stack.callback(os.close, descriptor)
        try:
            if held := _lock(descriptor, wait):
                # A child forked meanwhile shares the descriptor, so closing would not be enough.
                stack.callback(_unlock, descriptor)
        except OSError:
            # This file system has no locks. Whoever creates this file goes first.
            baton = path.with_name(f"{path.name}.baton")
            if held := _take_baton(baton, wait):
                stack.enter_context(_holding(baton))
        yield held
