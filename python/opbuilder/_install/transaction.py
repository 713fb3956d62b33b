"""Puts an environment back as it was, if pip stops half way through changing it."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._diagnose.installed import Package
from .target import Target

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _with_bytecode(file: Path) -> Iterator[Path]:
    yield file
    if file.suffix == ".py":
        yield from (file.parent / "__pycache__").glob(f"{glob.escape(file.stem)}.*.pyc")


def _keep(file: Path, copy: Path) -> None:
    try:
        # Pip replaces a file and does not write into it, so a link takes no space.
        os.link(file, copy, follow_symlinks=False)
    except OSError:
        shutil.copy2(file, copy, follow_symlinks=False)


class _Snapshot:
    def __init__(self, target: Target, coming: Sequence[Package], folder: Path) -> None:
        present = target.packages()
        paths = [
            site / os.path.relpath(file, package.site)
            for package in coming
            for file in package.files
            for site in target.destinations
        ]
        paths += (file for p in coming if p.name in present for file in present[p.name].files)
        self.paths = list(dict.fromkeys(Path(os.path.normpath(path)) for path in paths))
        parents = {parent for path in self.paths for parent in path.parents}
        parents |= {parent / "__pycache__" for parent in parents}
        self.absent = [parent for parent in parents if not os.path.lexists(parent)]
        # Pip moves what it replaces to a folder whose name starts with ~.
        self.sites = target.destinations
        self.stashes = {path for site in self.sites for path in site.glob("~*")}
        self.copies: dict[Path, Path] = {}
        for file in (file for path in self.paths for file in _with_bytecode(path)):
            if file not in self.copies and (file.is_file() or file.is_symlink()):
                self.copies[file] = folder / str(len(self.copies))
                _keep(file, self.copies[file])

    def restore(self) -> None:
        stashes = {path for site in self.sites for path in site.glob("~*")} - self.stashes
        for folder in (*self.absent, *stashes):
            is_ours = folder in stashes or folder.suffix == ".dist-info"
            if is_ours:
                shutil.rmtree(folder, ignore_errors=True)
        for file in [file for path in self.paths for file in _with_bytecode(path)]:
            with contextlib.suppress(OSError):
                file.unlink()
        for folder in sorted(self.absent, reverse=True):
            with contextlib.suppress(OSError):
                folder.rmdir()
        for file, copy in self.copies.items():
            if not os.path.lexists(file):
                file.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(copy, file)


@contextlib.contextmanager
def all_or_nothing(target: Target, coming: Sequence[Package], spare: Path) -> Iterator[None]:
    """`coming` are the same packages, as installed in a temporary venv."""
    writable = (site for site in target.destinations if os.access(site, os.W_OK))
    with tempfile.TemporaryDirectory(prefix=".opbuilder-", dir=next(writable, spare)) as folder:
        snapshot = _Snapshot(target, coming, Path(folder))
        try:
            yield
        except BaseException:
            handlers = [signal.signal(number, signal.SIG_IGN) for number in SIGNALS]
            snapshot.restore()
            for number, handler in zip(SIGNALS, handlers, strict=True):
                signal.signal(number, handler)
            raise
