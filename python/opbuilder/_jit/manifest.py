"""A finished build, and all that it was made from. Checking one starts no process."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import _gpus
from .._runtime import cache, cpu, shadows

FORMAT = 2
# Larger files are libraries, known by date and size alone.
HASH_LIMIT = 8 << 20

# These ask for other code. The rest of the record's variables only say where to look for tools.
REQUESTS = (
    "CXX",
    "CUDACXX",
    "CUDAHOSTCXX",
    "CUDAARCHS",
    "TORCH_CUDA_ARCH_LIST",
    "PYTORCH_ROCM_ARCH",
    "SYCL_ROOT",
    "CMPLR_ROOT",
    "ONEAPI_ROOT",
    "FORCE_CUDA",
    "OPBUILDER_BACKEND",
)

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
    hashed = content(path) if os.path.getsize(path) <= limit else None
    # Afterwards, so that it shows an edit that the content may have caught.
    status = os.stat(path)
    return [status.st_mtime_ns, status.st_size, changed_at(status), hashed]


def _same_date(now: int, old: int, unit: int = 1) -> bool:
    """In nanoseconds, `old` to a whole `unit`. An image's layers keep only the seconds."""
    return old == now - now % unit or now == old - old % 10**9


def is_unchanged(path: str, old: State) -> bool:
    try:
        status = os.stat(path)
        now = [status.st_mtime_ns, status.st_size, changed_at(status)]
        if old[3] is None:
            return _same_date(now[0], old[0]) and now[1] == old[1]
        return now == old[:3] or content(path) == old[3]
    except OSError:
        return False


def _files_are_unchanged(files: list[dict[str, Any]]) -> bool:
    for file in files:
        try:
            status = os.stat(file["path"])
        except OSError:
            if file["mtime"] is not None:
                return False
            continue
        if file["mtime"] is None or file["size"] not in (None, status.st_size):
            return False
        if not _same_date(status.st_mtime_ns, int(file["mtime"].replace(".", "")) * 1000, 1000):
            return False
    return True


def environment(record: dict[str, Any]) -> dict[str, Any]:
    """What CMake's choices depend on."""
    # The record shows variables as CMake got them. A later process compares its own.
    variables = {name: os.environ.get(name, "") for name in record["depends"]["variables"]}
    facts = {**record["depends"], "variables": variables, "torch": record["torch"]["root"]}
    return {**facts, "gpus": _gpus.models()} if record["host_compiler"] or record["gpus"] else facts


def environment_is_unchanged(depends: dict[str, Any]) -> bool:
    return (
        all(os.environ.get(name, "") == value for name, value in depends["variables"].items())
        and ("gpus" not in depends or depends["gpus"] == _gpus.models())
        and _files_are_unchanged(depends["files"])
    )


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
    cache.write_whole(path, hashlib.sha256(text).hexdigest().encode() + b"\n" + text)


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

    @property
    def gpu_code(self) -> list[str]:
        return sorted({code for module in self.facts["modules"] for code in module["gpu_code"]})

    def _suits_environment(self) -> bool:
        """Whether it may serve although a new search for tools might end elsewhere."""
        depends = self.facts["depends"]
        variables = {
            name: value for name, value in depends["variables"].items() if name in REQUESTS
        }
        torch = [file for file in depends["files"] if file["path"].startswith(depends["torch"])]
        return (
            all(os.environ.get(name, "") in ("", value) for name, value in variables.items())
            and _files_are_unchanged(torch)
            and not _gpus.misfit(self.gpu_code)
        )

    def is_current(self, variant: str, can_choose_again: bool) -> bool:
        return (
            self.facts["variant"] == variant
            and (not self.cpu_features or set(self.cpu_features) == cpu.features())
            and (
                environment_is_unchanged(self.facts["depends"])
                or (not can_choose_again and self._suits_environment())
            )
            and all(is_unchanged(path, old) for path, old in self.facts["inputs"].items())
            and shadows.is_unchanged(self.facts["shadows"])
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


def find(entry: Path, variant: str, can_choose_again: bool = True) -> Build | None:
    builds = filter(None, (read(entry, path) for path in manifests(entry)))
    return next((build for build in builds if build.is_current(variant, can_choose_again)), None)
