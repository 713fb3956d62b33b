"""The cache's entries: which are ours, which are in use, and removing the rest.

<root>/jit/<entry>/                             an entry's mtime is its last use
<root>/tools/<entry>/, <root>/objects/<entry>/  the same, of the trimmer and of ccache
<root>/wheels/<entry>/, <root>/logs/<entry>/    the same, of `opbuilder install`
<root>/views/, provisioned/, downloads/         for other projects' builds, until it is cleared
<root>/environments/<entry>/                    the same, of `opbuilder wheel --torch`
<root>/locks/<entry>                            says that we made that entry, and is its lock
<root>/locks/<entry>@<process>                  says that a process uses it
"""

from __future__ import annotations

import atexit
import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import cache, locks

#: Nothing writes "headers", but those that a release has left are large.
KINDS = ("jit", "tools", "objects", "wheels", "logs", "headers")
#: A shell or a running build may be using these, or they were downloaded. They have no limit.
KEPT_KINDS = ("views", "provisioned", "downloads", "environments")


class Entry(NamedTuple):
    path: Path
    size: int
    used: float


def _lock_file(entry: Path) -> Path:
    return cache.make_folder(entry.parent.parent / "locks") / entry.name


@contextlib.contextmanager
def locked(entry: Path, wait: bool) -> Iterator[bool]:
    """For whoever makes or changes the entry. Yields whether its lock is held."""
    lock = _lock_file(entry)
    # The mark reaches the nodes that the lock may not.
    with locks.marked(lock), locks.locked(lock, wait) as held:
        yield held


@contextlib.contextmanager
def choosing(root: Path) -> Iterator[None]:
    """Keeps every view and toolkit while CMake may yet choose any of them."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # Nobody can clear a read-only cache either.
            stack.enter_context(locks.marked(cache.make_folder(root / "locks") / "choosing"))
        yield


def keep_those_named(root: Path, text: str, pid: int | None = None) -> None:
    """Keeps the views and toolkits that `text` names, until this process or `pid` ends."""
    for entry in (path for kind in KEPT_KINDS for path in root.glob(f"{kind}/*-*")):
        if f"/{entry.parent.name}/{entry.name}" in text:
            with contextlib.suppress(OSError):
                lock = _lock_file(entry)
                if entry.parent.name == "views":
                    lock.touch(0o664)  # CMake made it.
                locks.is_marked(lock)
                mark = locks.mark(lock, pid)
                if pid is None:
                    atexit.register(_unmark, mark, os.getpid())


def _unmark(mark: Path, owner: int) -> None:
    if os.getpid() == owner:  # And not a forked child.
        mark.unlink(missing_ok=True)


def discard(folder: Path, trash: Path) -> None:
    """Takes the folder away in one step, so that nobody works with half of it."""
    try:
        folder.rename(trash / f"removed-{os.urandom(8).hex()}")
    except FileNotFoundError:
        pass
    except OSError:
        # A container cannot move a folder that came with its image.
        shutil.rmtree(folder, ignore_errors=True)
    for old in trash.glob("removed-*"):
        shutil.rmtree(old, ignore_errors=True)


def _folder_size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def find(root: Path, kinds: tuple[str, ...] = KINDS) -> list[Entry]:
    """Every entry, the least recently used first."""
    found = []
    for path in (path for kind in kinds for path in root.glob(f"{kind}/*-*")):
        # The folder may have been the user's before it was a cache.
        if (root / "locks" / path.name).is_file():
            with contextlib.suppress(OSError):
                found.append(Entry(path, _folder_size(path), path.stat().st_mtime))
    return sorted(found, key=lambda entry: entry.used)


def _remove_unless_used(entry: Path) -> bool:
    lock = _lock_file(entry)
    may_be_chosen = entry.parent.name in KEPT_KINDS and locks.is_marked(lock.with_name("choosing"))
    with locks.locked(lock, wait=False) as held:
        if not held or may_be_chosen or locks.is_marked(lock):
            return False
        discard(entry, lock.parent)
        return True


def prune(
    root: Path, limit: int, keep: Path | None = None, kinds: tuple[str, ...] = KINDS
) -> list[Entry]:
    """Removes the least recently used entries until the rest fit. Those in use stay."""
    found = find(root, kinds)
    excess = sum(entry.size for entry in found) - limit
    removed = []
    for entry in found:
        if excess <= 0 and limit > 0:
            break
        # In a group's cache it may be another user's.
        with contextlib.suppress(PermissionError):
            if entry.path != keep and _remove_unless_used(entry.path):
                excess -= entry.size
                removed.append(entry)
    return removed
