"""An op that was built ahead of time: its loader, its binary, and a stamp of what it fits."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from . import _gpus, _loaders
from ._errors import BuildError
from ._jit import importing, manifest
from ._recipe import Recipe, is_below, relative
from ._runtime import cache, cpu, fit, shadows

STAMP_FORMAT = 2


class Prebuilt(NamedTuple):
    folder: Path
    name: str
    recipe: Recipe

    @property
    def stamp(self) -> Path:
        return self.folder / f"{self.name}.opbuilder.json"

    @property
    def loader(self) -> Path:
        return self.folder / f"{self.name}.py"

    def check_writable(self) -> None:
        cache.make_folder(self.folder)
        if self.loader.exists() and not _loaders.is_ours(self.loader.read_text("utf-8", "replace")):
            raise BuildError(f"{self.loader} was not made by OpBuilder, and would be overwritten.")

    def _own_inputs(self, facts: dict[str, Any]) -> dict[str, Any]:
        """The build's inputs, less the system's and the tools': each machine has its own."""
        base = self.recipe.base
        named = [base, *(os.path.dirname(p) if os.path.isfile(p) else p for p in self.recipe.paths)]
        shared = facts["shared_folders"]

        def is_own(path: str) -> bool:
            """The nearest folder decides, since a package may hold its environment or lie in it."""
            real = os.path.realpath(path)
            own = [len(f) for f in map(os.path.realpath, named) if is_below(real, [f])]
            theirs = [len(folder) for folder in shared if is_below(real, [folder])]
            return max(own, default=0) > max(theirs, default=-1)

        watch = facts["shadows"]
        return {
            "files": {
                relative(path, base): [*state[:3], state[3] or manifest.content(path)]
                for path, state in facts["inputs"].items()
                if is_own(path)
            },
            "names": watch["names"],
            "found": {
                relative(folder, base): found.splitlines()
                for folder, (_, found) in watch["folders"].items()
                if is_own(folder)
            },
        }

    def write(self, build: manifest.Build) -> Path:
        if not build.facts["settled"]:
            raise BuildError(
                f"a file of {self.name} changed or went missing while it was being built.\n"
                "Fix: build it again"
            )
        (module,) = build.facts["modules"]
        needs = _loaders.built_for((build.folder / self.loader.name).read_text("utf-8"))
        binary = os.path.basename(module["binary"])
        stamp = {
            "format": STAMP_FORMAT,
            "binary": binary,
            "build": build.facts["folder"],
            "claims": importing.claims_of(build, module),
            "cpu_features": build.cpu_features,
            "dll_dirs": module["dll_dirs"],
            "gpu_code": build.gpu_code,
            "needs": needs,
            "recipe": self.recipe._asdict(),
            "inputs": self._own_inputs(build.facts),
        }
        # The stamp goes first and comes back last, so that half a copy is never taken for whole.
        self.stamp.unlink(missing_ok=True)
        draft = self.folder / f".{self.name}.{os.urandom(8).hex()}.draft"
        try:
            for name in (binary, self.loader.name):
                shutil.copy(build.folder / name, draft)
                draft.replace(self.folder / name)
        finally:
            draft.unlink(missing_ok=True)
        cache.write_whole(self.stamp, f"{json.dumps(stamp, indent=2)}\n".encode())
        return self.loader

    def _change_of_inputs(self, inputs: dict[str, Any], old_base: str) -> str:
        base = self.recipe.base

        def place(name: str) -> str:
            """A path that the op names outright may have stayed while its package moved."""
            stayed = os.path.normpath(os.path.join(old_base, name))
            named = is_below(stayed, self.recipe.paths) and not is_below(stayed, [old_base])
            return stayed if named else os.path.normpath(os.path.join(base, name))

        for name, state in inputs["files"].items():
            # A wheel may ship without them.
            if os.path.isfile(place(name)) and not manifest.is_unchanged(place(name), state):
                return f"{name} has changed"
        names = json.loads(inputs["names"])
        before = {(folder, name) for folder, found in inputs["found"].items() for name in found}
        now = {(f, name) for f in inputs["found"] for name in shadows.look(place(f), names, {})}
        for _, name in sorted(before ^ now):
            if any(name == other for _, other in now):
                return f"a search for {name} may now find another file"
        return ""

    def _misfit(self, stamp: dict[str, Any]) -> str:
        if stamp["format"] != STAMP_FORMAT:
            return "another release of OpBuilder built it"
        if unfit := fit.misfit(stamp["needs"]):
            return f"it was built for {unfit[0]}, and this is {unfit[1]}"
        if features := stamp["cpu_features"]:
            cpu.require_features(self.name, features)
        recipe = stamp["recipe"]
        if change := (
            self.recipe.change_since(recipe)
            or self._change_of_inputs(stamp["inputs"], recipe["base"])
        ):
            return f"since it was built, {change}"
        # It need be no safer than the Python code that is loading it.
        exposed = cache.open_to_all(self.folder / stamp["binary"])
        if exposed and not cache.open_to_all(Path(self.recipe.base)):
            return f"any user can write to {exposed}"
        return _gpus.misfit(stamp["gpu_code"])

    def load(self) -> Any:
        """Raises ImportError, with the reason, if it does not fit."""
        try:
            stamp = json.loads(self.stamp.read_bytes())
            if reason := self._misfit(stamp):
                raise ImportError(reason)
            keys = "binary", "build", "claims", "dll_dirs"
            binary, build, claims, dll_dirs = (stamp[key] for key in keys)
        except (ValueError, KeyError, TypeError):
            raise ImportError(f"{self.stamp.name} is damaged") from None
        path = os.path.abspath(self.folder / binary)
        return importing.load_binary(path, f"{build}/{binary}", self.name, claims, True, dll_dirs)
