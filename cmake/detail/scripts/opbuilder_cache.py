"""The user's cache folder: who may be trusted with it, what it holds, and its size limit.

<root>/jit/<entry>/, <root>/headers/<entry>/    an entry's mtime is its last use
<root>/views/, provisioned/, downloads/         for other projects' builds, until it is cleared
<root>/locks/<entry>                            locked by whoever changes that entry
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

KINDS = ("jit", "headers")
#: A shell or a running build may be using these, or they were downloaded. They have no limit.
KEPT_KINDS = ("views", "provisioned", "downloads")
DEFAULT_LIMIT = "10G"


class Entry(NamedTuple):
    path: Path
    size: int
    used: float


def parse_size(text: str) -> int:
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([KMGT]?)(?:i?B)?\s*", text, re.IGNORECASE)
    if not match:
        raise ValueError(f"{text!r} is not a size. Write one such as 500M or 10G.")
    return int(float(match[1]) * 1024 ** " KMGT".index(match[2].upper() or " "))


def open_to_all(path: Path) -> Path | None:
    """The file or folder through which any user could change `path`, if there is one."""
    if sys.platform == "win32":
        return None
    path = Path(os.path.realpath(path))
    owner_below = None
    for part in (path, *path.parents):
        try:
            status = part.stat()
        except (FileNotFoundError, NotADirectoryError):
            owner_below = os.getuid()
            continue
        # In a folder such as /tmp, only its owner can replace an item.
        protected = status.st_mode & stat.S_ISVTX and owner_below in (0, os.getuid())
        if status.st_mode & stat.S_IWOTH and not protected:
            return part
        owner_below = status.st_uid
    return None


def make_folder(path: Path) -> Path:
    """Like mkdir -p, but closed to other users' writes whatever the umask."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o775, exist_ok=True)
    return path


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


@contextlib.contextmanager
def locked(entry: Path, wait: bool) -> Iterator[bool]:
    """Yields whether the entry's lock is held. The kernel frees it when its holder dies."""
    path = make_folder(entry.parent.parent / "locks") / entry.name
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o664)
    try:
        if not _lock(descriptor, wait):
            yield False
            return
        try:
            yield True
        finally:
            # A child forked meanwhile shares the descriptor, so closing would not be enough.
            _unlock(descriptor)
    finally:
        os.close(descriptor)


def touch(entry: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(entry)


def folder_size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def entries(root: Path, kinds: tuple[str, ...] = KINDS) -> list[Entry]:
    """Every entry, the least recently used first."""
    found = []
    for kind in kinds:
        for path in root.glob(f"{kind}/*-*"):
            # Only what we named: the folder may have been the user's before it was a cache.
            if re.search(r"-[0-9a-f]{16}$", path.name):
                with contextlib.suppress(OSError):
                    found.append(Entry(path, folder_size(path), path.stat().st_mtime))
    return sorted(found, key=lambda entry: entry.used)


def prune(
    root: Path, limit: int, keep: Path | None = None, kinds: tuple[str, ...] = KINDS
) -> list[Entry]:
    """Removes the least recently used entries until the rest fit. Those being built stay."""
    found = entries(root, kinds)
    excess = sum(entry.size for entry in found) - limit
    removed = []
    for entry in found:
        if excess <= 0 and limit > 0:
            break
        if entry.path == keep:
            continue
        # In a group's cache it may be another user's.
        with contextlib.suppress(PermissionError), locked(entry.path, wait=False) as held:
            if held:
                shutil.rmtree(entry.path, ignore_errors=True)
                excess -= entry.size
                removed.append(entry)
    return removed
