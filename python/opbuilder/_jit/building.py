"""Builds one cache entry, so that no failure, kill or race can leave a wrong result behind."""

from __future__ import annotations

import atexit
import contextlib
import functools
import json
import os
import re
import shutil
import tempfile
import uuid
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import _gpus, _settings
from .._errors import BuildError
from .._progress import Progress
from .._runtime import cache, clangd, entries, shadows
from . import manifest, publishing, workspace
from .inputs import Inputs
from .manifest import Build, read_json, write_json
from .request import Request, digest
from .tree import CompileError, Tree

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


def build_once(request: Request, entry: Path, find: Callable[[], Build | None]) -> Build:
    """Of several processes, one builds. The others get its result, or its error."""
    earlier_failure = read_json(entry / "failure")
    # Ranks differ in variables that cannot cause a failure, but these can.
    choices = [*map(os.environ.get, CHOICE_VARIABLES), _gpus.models()]
    attempt = digest(request.variant, request.edits(), choices)
    with Progress(request.label, request.verbose) as progress:
        progress.step = "waiting for another process that is building it"
        try:
            with entries.locked(entry, wait=True):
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
    with workspace.used_before(entry) as used:
        if used:
            try:
                return _build_in(Tree(request, used.folder, progress), used)
            except CompileError:
                raise
            except (BuildError, OSError, ValueError):
                pass  # The tree may be damaged.
    with workspace.new(entry) as new:
        return _build_in(Tree(request, new.folder, progress), new)


def _now(tree: Tree) -> int:
    """By the file system's clock."""
    (tree.folder / "started").write_text("")
    return manifest.changed_at((tree.folder / "started").stat())


def _scripts(inputs: dict[str, manifest.State]) -> dict[str, manifest.State]:
    return {p: state for p, state in inputs.items() if p.endswith((".cmake", "CMakeLists.txt"))}


def _build_in(tree: Tree, space: workspace.Workspace) -> Build:
    entry, state = tree.folder.parent, space.state
    configured = _now(tree)
    with entries.choosing(_settings.cache_root()):
        # A tree keeps its choices and its project's cached defaults, which may be out of date.
        tree.configure(
            choose_again=not state["depends"]
            or not manifest.environment_is_unchanged(state["depends"])
            or not all(manifest.is_unchanged(*item) for item in _scripts(state["inputs"]).items())
        )
        entries.keep_those_named(_settings.cache_root(), json.dumps(tree.record))
    copy_compile_commands(tree.binary, entry)
    clangd.complete(tree.binary / "compile_commands.json", entry / "compile_commands.json")
    _forget_what_ninja_would_miss(tree, state)
    started = _now(tree)

    def note_inputs() -> tuple[dict[str, Any], bool]:
        """And whether the outputs were made from them as they are now."""
        inputs = Inputs(tree, started)
        facts = {
            "depends": manifest.environment(tree.record),
            "inputs": inputs.files,
            "shadows": inputs.shadows,
            "shared_folders": inputs.shared_folders,
        }
        state.update(facts, outputs=_outputs(tree), unseen=inputs.unseen)
        edited = any(old[2] > configured for old in _scripts(inputs.files).values())
        return facts, inputs.settled and not edited

    try:
        tree.build()
    except CompileError:
        space.keep = note_inputs()[1]
        raise

    facts, settled = note_inputs()
    build = publishing.publish(tree, entry, {**facts, "settled": settled})
    space.keep = settled
    return build


def _outputs(tree: Tree) -> dict[str, manifest.State]:
    files = [path for suffix in OUTPUTS for path in tree.binary.rglob(f"*.{suffix}")]
    return {str(path): manifest.state(str(path), limit=0) for path in files}


def _forget_what_ninja_would_miss(tree: Tree, state: dict[str, Any]) -> None:
    """Ninja sees only known inputs that are newer: no hiding header, and no damaged output."""
    for path, old in state["outputs"].items():
        if not manifest.is_unchanged(path, old):
            Path(path).unlink(missing_ok=True)
    changed = {
        path for path, old in state["inputs"].items() if not manifest.is_unchanged(path, old)
    }
    for output, paths in state["unseen"].items():
        if changed.intersection(paths):
            (tree.binary / output).unlink(missing_ok=True)
    newest_output = max((old[0] for old in state["outputs"].values()), default=0)
    older = any(os.path.isfile(p) and os.stat(p).st_mtime_ns <= newest_output for p in changed)
    if older or ("shadows" in state and not shadows.is_unchanged(state["shadows"])):
        tree.clean()
