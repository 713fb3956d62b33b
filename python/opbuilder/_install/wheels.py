"""A wheel that we have built, and the cache of those.

<cache>/wheels/<key>/   the wheel, and about.json, which appears last
"""

from __future__ import annotations

import contextlib
import json
import shutil
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path

from .. import _settings
from .._runtime import cache, entries
from .._runtime.requirements import normal
from . import fingerprint


@dataclass
class Wheel:
    file: Path
    key: str
    #: The mends that its build used.
    notes: list[str]
    #: The files outside its source folder that its build read, each with its fingerprint.
    inputs: dict[str, str]
    #: The variables that its recipe set.
    switches: dict[str, str]
    #: Whether some of its files are for another GPU on purpose.
    has_own_architectures: bool
    is_editable: bool
    is_proven: bool = False
    #: How long it took to build, or None if it comes from the cache.
    seconds: float | None = None

    @property
    def name(self) -> str:
        return normal(self.file.name.partition("-")[0])

    @property
    def version(self) -> str:
        return self.file.name.split("-")[1]

    def extract_metadata(self, folder: str) -> str:
        with zipfile.ZipFile(self.file) as archive:
            info = _dist_info(archive)
            archive.extractall(folder, [n for n in archive.namelist() if n.startswith(f"{info}/")])
        return info


def _dist_info(archive: zipfile.ZipFile) -> str:
    tops = (name.partition("/")[0] for name in archive.namelist())
    return next(top for top in tops if top.endswith(".dist-info"))


def _entry(key: str) -> Path:
    return _settings.cache_root() / "wheels" / f"wheel-{key[:32]}"


def find(key: str, source: Path, folder: Path) -> Wheel | None:
    """A copy in `folder`, so that nobody prunes it from under us."""
    entry = _entry(key)
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        about = json.loads((entry / "about.json").read_bytes())
        file = entry / about.pop("file")
        is_whole = fingerprint.of_path(file) == about.pop("sha256")
        inputs = about["inputs"].items()
        is_current = all(fingerprint.of_path(source / path) == known for path, known in inputs)
        if is_whole and is_current and not cache.open_to_all(file, entry / "about.json"):
            cache.touch(entry)
            about["seconds"] = None
            return Wheel(Path(shutil.copy(file, folder)), **about)
    return None


def store(wheel: Wheel) -> None:
    """A cache that is full or read-only costs only time."""
    if wheel.is_editable:  # Its modules lie in its source folder.
        return
    entry = _entry(wheel.key)
    about = {**asdict(wheel), "file": wheel.file.name, "sha256": fingerprint.of_path(wheel.file)}
    with contextlib.suppress(OSError), entries.locked(entry, wait=True):
        if fingerprint.of_path(entry / wheel.file.name) != about["sha256"]:
            shutil.rmtree(entry, ignore_errors=True)
            cache.write_whole(cache.make_folder(entry) / wheel.file.name, wheel.file.read_bytes())
        cache.write_whole(entry / "about.json", json.dumps(about).encode())
        entries.prune(_settings.cache_root(), _settings.cache_limit(), keep=entry)


def forget(wheel: Wheel) -> None:
    with contextlib.suppress(OSError):
        (_entry(wheel.key) / "about.json").unlink()
