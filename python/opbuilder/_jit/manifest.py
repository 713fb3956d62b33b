"""A finished build, and all that it was made from. Checking one starts no process."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .._shared import cpu, includes

FORMAT = 1
# Larger files are libraries, known by date and size alone.
HASH_LIMIT = 8 << 20

State = list[Any]  # [mtime, size, ctime, content]


def content(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def changed_at(status: os.stat_result) -> int:
    """On Windows, ctime is when the file was made."""
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns


def state(path: str, limit: float = HASH_LIMIT) -> State:
    status = os.stat(path)
    hashed = content(path) if status.st_size <= limit else None
    return [status.st_mtime_ns, status.st_size, changed_at(status), hashed]


def is_unchanged(path: str, old: State) -> bool:
    try:
        status = os.stat(path)
        now = [status.st_mtime_ns, status.st_size, changed_at(status)]
        if old[3] is None:
            return now[:2] == old[:2]
        return now == old[:3] or content(path) == old[3]
    except OSError:
        return False


def environment_is_unchanged(depends: dict[str, Any]) -> bool:
    """Reads the `depends` of CMake's record."""
    if any(os.environ.get(name, "") != value for name, value in depends["variables"].items()):
        return False
    for file in depends["files"]:
        try:
            status = os.stat(file["path"])
        except OSError:
            if file["mtime"] is not None:
                return False
            continue
        seconds, nanoseconds = divmod(status.st_mtime_ns, 10**9)
        if file["mtime"] != f"{seconds}.{nanoseconds // 1000:06d}":
            return False
        if file["size"] not in (None, status.st_size):
            return False
    return True


def read_json(path: Path) -> Any:
    """None for a file that is missing or damaged."""
    try:
        checksum, _, text = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    return json.loads(text) if hashlib.sha256(text).hexdigest().encode() == checksum else None


def write_json(path: Path, value: object) -> None:
    """The file appears whole or not at all, with a checksum on its first line."""
    text = json.dumps(value).encode()
    draft = path.with_name(path.name + ".draft")
    draft.unlink(missing_ok=True)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as file:
        file.write(hashlib.sha256(text).hexdigest().encode() + b"\n" + text)
    draft.replace(path)


class Build:
    """`facts` is what building._publish wrote."""

    def __init__(self, entry: Path, facts: dict[str, Any]) -> None:
        self.entry, self.facts = entry, facts
        self.folder: Path = entry / "builds" / facts["folder"]

    @property
    def files(self) -> Iterable[tuple[str, State]]:
        return ((str(self.folder / name), old) for name, old in self.facts["files"].items())

    @property
    def cpu_features(self) -> list[str]:
        """Those of the CPU that it was built on, if it holds native code."""
        modules = self.facts["modules"]
        return sorted({name for module in modules for name in module.get("cpu_features", ())})

    def is_intact(self) -> bool:
        return all(is_unchanged(path, old) for path, old in self.files)

    def is_current(self, variant: str) -> bool:
        return (
            self.facts["variant"] == variant
            and (not self.cpu_features or set(self.cpu_features) == cpu.features())
            and environment_is_unchanged(self.facts["depends"])
            and all(is_unchanged(path, old) for path, old in self.facts["inputs"].items())
            and includes.shadows_are_unchanged(self.facts["shadows"])
            and self.is_intact()
        )


def manifests(entry: Path) -> list[Path]:
    """The newest first."""
    try:
        names = os.listdir(entry / "manifests")
    except OSError:
        return []
    return [entry / "manifests" / name for name in sorted(names, reverse=True) if name.isdigit()]


def read(entry: Path, path: Path) -> Build | None:
    facts = read_json(path)
    return Build(entry, facts) if facts and facts.get("format") == FORMAT else None


def find(entry: Path, variant: str) -> Build | None:
    builds = (read(entry, path) for path in manifests(entry))
    return next((build for build in builds if build and build.is_current(variant)), None)
