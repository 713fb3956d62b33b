"""Builds one cache entry, so that no failure, kill or race can leave a wrong result behind."""

from __future__ import annotations

import atexit
import contextlib
import functools
import math
import os
import re
import shutil
import tempfile
import time
import uuid
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._errors import BuildError
from .._shared import cache, includes
from . import inputs, manifest
from .manifest import Build, read_json, write_json
from .request import Request, digest
from .tools import Progress
from .tree import CompileError, Tree

KEPT_BUILDS = 16
OUTPUTS = ("o", "a", "so", "obj", "dll", "pyd")
CHOICE_VARIABLES = ("PATH", "CXX", "CUDA_HOME", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST")


def check_writable(entry: Path) -> None:
    if re.search(r"[][;$\"\\,]", entry.as_posix()):
        raise OSError('CMake and nvcc cannot build in a folder with any of [];$"\\, in its path')
    with tempfile.TemporaryFile(dir=entry if entry.is_dir() else cache.make_folder(entry.parent)):
        pass


@functools.cache
def temporary_root(unwritable: Path) -> Path:
    warnings.warn(f"{unwritable} is read-only, so this build will not be kept", stacklevel=2)
    root, owner = tempfile.mkdtemp(prefix="opbuilder-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # And not a forked child.
            shutil.rmtree(root, ignore_errors=True)

    return Path(root)


def copy_compile_commands(source: Path, destination: Path) -> None:
    with contextlib.suppress(OSError):
        shutil.copyfile(source / "compile_commands.json", destination / "compile_commands.json")


def build_once(
    request: Request, entry: Path, verbose: bool, find: Callable[[], Build | None]
) -> Build:
    """Of several processes, one builds. The others get its result, or its error."""
    earlier_failure = read_json(entry / "failure")
    # Ranks differ in variables that cannot cause a failure, but these can.
    attempt = digest(
        request.variant, request.edits(), [os.environ.get(name) for name in CHOICE_VARIABLES]
    )
    with Progress(request.label, verbose) as progress:
        progress.step = "waiting for another process that is building it"
        try:
            with cache.locked(entry, wait=True):
                if build := find():
                    return build
                failure = read_json(entry / "failure")
                if failure and failure != earlier_failure and failure["attempt"] == attempt:
                    raise BuildError(failure["message"])
                try:
                    return _build(request, cache.make_folder(entry), progress)
                except BuildError as error:
                    with contextlib.suppress(OSError):
                        facts = {"id": uuid.uuid4().hex, "attempt": attempt, "message": str(error)}
                        write_json(entry / "failure", facts)
                    raise BuildError(str(error)) from None
        except OSError as error:
            raise BuildError(f"{request.label} could not be built in {entry}: {error}") from error


def _build(request: Request, entry: Path, progress: Progress) -> Build:
    # The state exists only while its tree is whole. A killed build's compilers may still be
    # writing to theirs, so a new tree gets a new name.
    state = read_json(entry / "state")
    (entry / "state").unlink(missing_ok=True)
    if state:
        try:
            return _build_in(Tree(request, entry / state["tree"], progress), entry, state)
        except CompileError:
            raise
        except (BuildError, OSError, ValueError):
            pass  # The tree may be damaged.
    for old in entry.glob("tree-*"):
        shutil.rmtree(old, ignore_errors=True)
    tree = Tree(request, cache.make_folder(entry / f"tree-{uuid.uuid4().hex[:8]}"), progress)
    state = {"tree": tree.folder.name, "depends": None, "inputs": {}, "outputs": {}}
    try:
        return _build_in(tree, entry, state)
    except BaseException:
        if not (entry / "state").exists():
            # On a full disk, this makes room for the next try.
            shutil.rmtree(tree.folder, ignore_errors=True)
        raise


def _build_in(tree: Tree, entry: Path, state: dict[str, Any]) -> Build:
    # A tree keeps its choices and its project's cached defaults, which may be out of date.
    scripts = [path for path in state["inputs"] if path.endswith((".cmake", "CMakeLists.txt"))]
    tree.configure(
        choose_again=not state["depends"]
        or not manifest.environment_is_unchanged(state["depends"])
        or not all(manifest.is_unchanged(path, state["inputs"][path]) for path in scripts)
    )
    copy_compile_commands(tree.binary, entry)
    record = tree.record
    # The record shows variables as CMake got them. A later process compares its own.
    variables = {name: os.environ.get(name, "") for name in record["depends"]["variables"]}
    state["depends"] = {**record["depends"], "variables": variables}

    _forget_what_ninja_would_miss(tree, state)
    (tree.folder / "started").write_text("")
    started = manifest.changed_at((tree.folder / "started").stat())

    def note_inputs() -> bool:
        """Whether the objects were made from the inputs as they are now."""
        read = {path: manifest.state(path) for path in inputs.files(tree)}
        state["shadows"] = includes.watch_shadows(inputs.include_folders(tree), read)
        state["inputs"], state["outputs"] = read, _outputs(tree)
        return all(old[2] <= started for old in read.values())

    try:
        tree.build()
    except CompileError:
        if note_inputs():
            write_json(entry / "state", state)
        raise

    settled = note_inputs()
    facts = {name: state[name] for name in ("inputs", "shadows", "depends")}
    build = _publish(tree, entry, facts)
    if settled:
        write_json(cache.make_folder(entry / "manifests") / f"{time.time_ns():020d}", build.facts)
        write_json(entry / "state", state)
    _drop_old_builds(entry, build)
    cache.touch(entry)
    return build


def _outputs(tree: Tree) -> dict[str, manifest.State]:
    files = [path for suffix in OUTPUTS for path in tree.binary.rglob(f"*.{suffix}")]
    return {str(path): manifest.state(str(path), limit=0) for path in files}


def _forget_what_ninja_would_miss(tree: Tree, state: dict[str, Any]) -> None:
    """Ninja sees only newer inputs: not an older file, a hiding header or a damaged output."""
    for path, old in state["outputs"].items():
        if not manifest.is_unchanged(path, old):
            Path(path).unlink(missing_ok=True)
    if "shadows" in state and not includes.shadows_are_unchanged(state["shadows"]):
        tree.clean()
    newest_output = max((old[0] for old in state["outputs"].values()), default=0)
    for path, old in state["inputs"].items():
        changed = os.path.isfile(path) and not manifest.is_unchanged(path, old)
        if changed and os.stat(path).st_mtime_ns <= newest_output:
            tree.clean()
            return


def _registrations(tree: Tree) -> list[str]:
    """What the code registers with torch, which a process can do only once."""
    found = set()
    # The objects, since the binary may be stripped.
    for path in tree.binary.rglob("*.dir/**/*.obj" if os.name == "nt" else "*.dir/**/*.o"):
        data = path.read_bytes()
        for name in re.findall(rb"TORCH_LIBRARY_static_init_(\w+)", data):
            found.add(f"TORCH_LIBRARY({name.decode()})")
        if b"TORCH_LIBRARY_FRAGMENT_static_init_" in data:
            found.add(f"TORCH_LIBRARY_FRAGMENT of {tree.request.label}")
    return sorted(found)


def _publish(tree: Tree, entry: Path, facts: dict[str, Any]) -> Build:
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
        "modules": tree.record["modules"] or [],
        "registrations": _registrations(tree),
    }
    build = Build(entry, facts)
    if not (build.folder.is_dir() and build.is_intact()):
        shutil.rmtree(build.folder, ignore_errors=True)
        cache.make_folder(build.folder.parent)
        stage.rename(build.folder)
    shutil.rmtree(stage, ignore_errors=True)
    facts["files"] = {name: manifest.state(str(build.folder / name), math.inf) for name in names}
    return build


def _drop_old_builds(entry: Path, current: Build) -> None:
    paths = manifest.manifests(entry)
    for path in paths[KEPT_BUILDS:]:
        path.unlink()
    kept = [current, *(manifest.read(entry, path) for path in paths[:KEPT_BUILDS])]
    for folder in set((entry / "builds").iterdir()) - {build.folder for build in kept if build}:
        shutil.rmtree(folder, ignore_errors=True)
