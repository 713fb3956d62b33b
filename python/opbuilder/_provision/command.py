"""opbuilder provision: downloads what CMake says is missing, until nothing is.

<cache>/provisioned/<name>/   a conda prefix, which appears whole or not at all
<cache>/downloads/<name>/     its packages and its draft, until then
"""

from __future__ import annotations

import hashlib
import platform
import shutil
import uuid
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import _cmake, _installing, _settings
from .._errors import BuildError
from .._progress import say
from .._runtime import cache, entries
from . import mirrors


def _downloader() -> ModuleType:
    fix = "Fix: " + _installing.command("py-rattler>=0.30", "pyyaml")
    try:
        from . import download
    except (ImportError, AttributeError):
        raise ImportError(f"provision needs py-rattler 0.30 or later.\n{fix}") from None
    return download


def _prefix(wanted: dict[str, Any]) -> Path:
    # Machines of two kinds may share a home.
    key = hashlib.sha256(repr([platform.machine(), wanted["packages"]]).encode()).hexdigest()
    return _settings.cache_root() / "provisioned" / f"{wanted['name']}-{key[:16]}"


def _fetch(wanted: dict[str, Any], channels: list[str]) -> None:
    download, prefix = _downloader(), _prefix(wanted)
    root = prefix.parents[1]
    try:
        folder = cache.make_folder(root / "downloads" / prefix.name)
        cache.make_folder(prefix.parent)
        if part := cache.open_to_all(prefix.parent):
            raise OSError(f"any user can write to {part}")
    except OSError as error:
        fix = "set OPBUILDER_CACHE_DIR to a folder of your own"
        raise BuildError(f"{root} cannot hold a download: {error}\nFix: {fix}") from None

    with entries.locked(prefix, wait=True):
        if not prefix.exists():
            source = download.Source(channels, folder)
            records = [
                record
                for record in source.solve(wanted["packages"])
                if record.name.normalized not in wanted["unwanted"]
            ]
            size = sum(record.size or 0 for record in records) >> 20
            say(f"downloading {len(records)} packages, {size} MB")
            draft = folder / f"draft-{uuid.uuid4().hex[:8]}"
            try:
                source.install(records, draft, prefix)
                draft.rename(prefix)
            except (BuildError, OSError):
                shutil.rmtree(draft, ignore_errors=True)
                # Where the lock holds on one node alone, another node may have been quicker.
                if not prefix.exists():
                    raise
        shutil.rmtree(folder, ignore_errors=True)
    say(f"installed in {prefix}")


def fetch(wanted: dict[str, Any], environment: str, channel: str | None = None) -> Path:
    """Its prefix. With the mirrors that the conda `environment` would use."""
    if not _prefix(wanted).exists() or cache.open_to_all(_prefix(wanted)):
        config = mirrors.settings(environment)
        mirrors.export_network_settings(config)
        _fetch(wanted, [channel] if channel else mirrors.channels(config))
    entries.keep_those_named(_settings.cache_root(), str(_prefix(wanted)))
    return _prefix(wanted)


def run(python: str | None, channel: str | None, dry_run: bool) -> None:
    interpreter = _cmake.interpreter_with_torch(python)
    while True:
        record = _cmake.run_script("provision", interpreter)
        wanted = record["_private"]["download"]
        # One that is there already has not helped.
        if not wanted or _prefix(wanted).exists():
            break
        say(f"needed: {' '.join(wanted['packages'])}")
        if dry_run:
            return
        fetch(wanted, record["python"]["prefix"], channel)

    _cmake.raise_problem(record)
    compiler = record["host_compiler"] or record["cxx_compiler"]
    icpx = (record.get("sycl_compiler") or {}).get("path")
    parts = [(record["toolkit"] or {}).get("nvcc"), icpx, compiler["path"]]
    print(f"Nothing is missing. Builds will use {' and '.join(filter(None, parts))}")
