"""Turns a built tree into a build of its entry, which never changes once it appears."""

from __future__ import annotations

import contextlib
import json
import math
import shutil
import time
from pathlib import Path
from typing import Any

from .._runtime import cache, entries
from . import manifest
from .manifest import Build
from .request import digest
from .tree import Tree

KEPT_BUILDS = 16
# Another process may be about to load a build that has no manifest.
GRACE_SECONDS = 600


def _modules(tree: Tree) -> list[dict[str, Any]]:
    folder = tree.binary / "_opbuilder" / "claims"
    return [
        {**module, "claims": json.loads((folder / f"{module['target']}.json").read_bytes())}
        for module in tree.record["modules"] or []
        # Unless it was left out of the build.
        if (folder / f"{module['target']}.json").exists()
    ]


def _move_in(stage: Path, build: Build) -> None:
    cache.make_folder(build.folder.parent)
    if build.folder.exists() and not build.is_intact():
        entries.discard(build.folder, build.entry)
    try:
        stage.rename(build.folder)
    except OSError:
        if not build.is_intact():
            raise
    cache.touch(build.folder)


def publish(tree: Tree, entry: Path, facts: dict[str, Any]) -> Build:
    """Later loads find it only if `facts` say that it is settled."""
    stage = tree.folder / "stage"
    shutil.rmtree(stage, ignore_errors=True)
    tree.install(cache.make_folder(stage))
    names = sorted(str(path.relative_to(stage)) for path in stage.rglob("*") if path.is_file())
    files = {name: manifest.state(str(stage / name), math.inf) for name in names}
    facts |= {
        "format": manifest.FORMAT,
        "variant": tree.request.variant,
        "folder": digest([(name, old[3]) for name, old in files.items()]),
        "files": files,
        "modules": _modules(tree),
    }
    build = Build(entry, facts)
    _move_in(stage, build)
    shutil.rmtree(stage, ignore_errors=True)
    for name, old in files.items():
        # With their new dates, a load need not read them.
        if (new := manifest.state(str(build.folder / name), math.inf))[3] == old[3]:
            files[name] = new
    if facts["settled"]:
        path = cache.make_folder(entry / "manifests") / f"{time.time_ns():020d}"
        manifest.write_json(path, facts)
    _drop_old_builds(entry)
    cache.touch(entry)
    return build


def _drop_old_builds(entry: Path) -> None:
    paths = manifest.manifests(entry)
    for path in paths[KEPT_BUILDS:]:
        path.unlink(missing_ok=True)
    kept = filter(None, (manifest.read(entry, path) for path in paths[:KEPT_BUILDS]))
    for folder in set((entry / "builds").iterdir()) - {build.folder for build in kept}:
        with contextlib.suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > GRACE_SECONDS:
                entries.discard(folder, entry)
