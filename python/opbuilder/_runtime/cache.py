"""The user's cache folder: who may be trusted with it, and how things are written in it."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

DEFAULT_LIMIT = "10G"


def parse_size(text: str) -> int:
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([KMGT]?)(?:i?B)?\s*", text, re.IGNORECASE)
    if not match:
        raise ValueError(f"{text!r} is not a size. Write one such as 500M or 10G.")
    return int(float(match[1]) * 1024 ** " KMGT".index(match[2].upper() or " "))


def _route(path: str) -> Iterator[str]:
    """The path and its parents, and so for the target of each link among them."""
    while True:
        yield path
        parent = os.path.dirname(path)
        if os.path.islink(path) and os.path.exists(path):
            target = os.path.join(os.path.realpath(parent), os.readlink(path))
            yield from _route(os.path.normpath(target))
        if parent == path:
            return
        path = parent


def open_to_all(*paths: Path) -> Path | None:
    """The file or folder through which any user could change one of `paths`, if there is one.

    _opbuilder_open_to_all() in base/trust.cmake is the same rule, for where there is no Python.
    """
    if sys.platform == "win32":
        return None
    ends = [os.path.abspath(path) for path in paths]
    route = {}
    for end in ends:
        for part in _route(end):
            if part not in route:
                with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                    route[part] = os.stat(part)
    for part, status in route.items():
        if not status.st_mode & stat.S_IWOTH:
            continue
        # In a folder such as /tmp, only its owner can replace an item.
        owners = {route[item].st_uid for item in route if os.path.dirname(item) == part}
        is_end = any(os.path.samestat(route[end], status) for end in ends if end in route)
        if is_end or not status.st_mode & stat.S_ISVTX or owners - {0, os.getuid()}:
            return Path(part)
    return None


def make_folder(path: Path) -> Path:
    """Like mkdir -p, but closed to other users' writes whatever the umask."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o775, exist_ok=True)
    return path


def write_whole(path: Path, data: bytes, mode: int = 0o644) -> None:
    """The file appears whole or not at all, however many write it at once."""
    draft = path.with_name(f"{path.name}.{os.urandom(8).hex()}.draft")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def touch(entry: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(entry)
