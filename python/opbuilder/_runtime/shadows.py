"""Notices a new header or library that a search would find in place of the one that was used.

No compiler or linker says where it looked in vain. So a watch holds every name that was looked
for, and which of those names each searched folder has.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
from collections.abc import Iterable
from typing import Any

#: Names by their parts, as in {"ATen": {"ATen.h": {}}}.
Names = dict[str, Any]
Watch = dict[str, Any]


def names_of(files: Iterable[str], folders: Iterable[str]) -> set[str]:
    """The names by which a search of `folders` may have found `files`."""
    starts: dict[str, str] = {}
    for folder in folders:
        starts[folder.rstrip("/")] = starts[real(folder)] = ""
        # A view of headers is a folder of links, and compilers may report what lies behind them.
        with contextlib.suppress(OSError), os.scandir(folder) as items:
            for link in (item for item in items if item.is_symlink()):
                starts.setdefault(real(link.path), link.name)
    names: set[str] = set()
    for file in files:
        parts = file.split("/")
        tails = {"/".join(parts[:at]): "/".join(parts[at:]) for at in range(1, len(parts) + 1)}
        found = {f"{starts[head]}/{tail}" for head, tail in tails.items() if head in starts}
        names.update(name.strip("/") for name in found or tails.values())
    return names - {""}


def real(path: str | os.PathLike[str]) -> str:
    return os.path.realpath(path).replace(os.sep, "/")


def by_parts(names: Iterable[str]) -> Names:
    tree: Names = {}
    for name in sorted(names):
        level = tree
        for part in name.split("/"):
            if part not in ("", "."):
                level = level.setdefault(part, {})
    return tree


def _stamp(folder: str) -> int | None:
    try:
        return os.stat(folder).st_mtime_ns
    except OSError:
        return None


def look(folder: str, names: Names, stamps: dict[str, int | None]) -> list[str]:
    """Which of the names are files in `folder`. Adds the date of each folder that it lists."""
    stamps[folder] = _stamp(folder)
    try:
        present = names.keys() & {*os.listdir(folder), ".."}
    except OSError:
        return []
    found = []
    for name in sorted(present):
        path = os.path.join(folder, name)
        if names[name] and os.path.isdir(path):
            found += [f"{name}/{rest}" for rest in look(path, names[name], stamps)]
        elif os.path.isfile(path):
            found.append(name)
    return found


def watch(folders: Iterable[str], names: Iterable[str], since: int) -> Watch:
    """`since` is when the build began. A folder as new as that may change within one tick."""
    tree, seen = by_parts(names), {}
    for folder in sorted(folders):
        stamps: dict[str, int | None] = {}
        found = look(folder, tree, stamps)
        settled = {path: -1 if (date or 0) >= since else date for path, date in stamps.items()}
        # As text, which costs nothing to read until it is needed.
        seen[folder] = [settled, "\n".join(found)]
    return {"names": json.dumps(tree, separators=(",", ":")), "folders": seen}


def appeared_since(watched: Watch, since: int, read: Iterable[str]) -> bool:
    """Whether a file that was not `read` may have come after the search had passed its folder."""
    known = set(read)
    for folder, (_, found) in watched["folders"].items():
        for name in found.splitlines():
            path = os.path.join(folder, name)
            if path not in known and real(path) not in known:
                steps = itertools.accumulate(name.split("/"), os.path.join, initial=folder)
                if any(os.lstat(step).st_ctime_ns > since for step in list(steps)[1:]):
                    return True
    return False


def is_unchanged(watched: Watch) -> bool:
    names = None
    for folder, (stamps, found) in watched["folders"].items():
        if any(_stamp(path) != date for path, date in stamps.items()):
            names = names or json.loads(watched["names"])
            if "\n".join(look(folder, names, {})) != found:
                return False
    return True
