"""Gives a build a tree of its own, also where the entry's lock does not hold.

A tree has a file `state` only while it is whole and nobody uses it. Renaming that file takes it.
"""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._runtime import cache, entries, locks
from .manifest import read_json, write_json


def _trees(entry: Path) -> list[Path]:
    return [path for path in entry.glob("tree-*") if path.is_dir()]


def _take(tree: Path) -> Any:
    taken = tree / f"state-{uuid.uuid4().hex}"
    try:
        (tree / "state").rename(taken)
    except FileNotFoundError:
        return None
    state = read_json(taken)
    taken.unlink(missing_ok=True)
    return state


class Workspace:
    def __init__(self, folder: Path, state: Any) -> None:
        self.folder = folder
        #: What the last build left, and this one leaves for the next.
        self.state: dict[str, Any] = state
        #: Whether the next build may go on in this tree.
        self.keep = False


@contextlib.contextmanager
def _using(tree: Path, state: Any) -> Iterator[Workspace]:
    # A killed build's compilers may still be writing to their tree, so it is not used again.
    for other in _trees(tree.parent):
        if other != tree and (_take(other) or not locks.is_marked(other)):
            entries.discard(other, tree.parent)
    workspace = Workspace(tree, state)
    try:
        yield workspace
    finally:
        if workspace.keep:
            write_json(tree / "state", workspace.state)
        else:
            # On a full disk, this makes room for the next try.
            entries.discard(tree, tree.parent)


@contextlib.contextmanager
def used_before(entry: Path) -> Iterator[Workspace | None]:
    """An earlier build's tree, if one is free."""
    for tree in _trees(entry):
        with locks.marked(tree):
            if state := _take(tree):
                with _using(tree, state) as workspace:
                    yield workspace
                return
    yield None


@contextlib.contextmanager
def new(entry: Path) -> Iterator[Workspace]:
    tree = entry / f"tree-{uuid.uuid4().hex[:8]}"
    state: dict[str, Any] = {"depends": None, "inputs": {}, "outputs": {}, "unseen": {}}
    with locks.marked(tree), _using(cache.make_folder(tree), state) as workspace:
        yield workspace
