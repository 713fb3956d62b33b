"""The extensions among an environment's packages, and those that a change of torch has broken."""

from __future__ import annotations

import contextlib
import json
import os
import re
import urllib.parse
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

from .. import _loaders
from .._runtime import fit
from .._runtime import proof as loading
from .._runtime.foreign.cuda_sources import ASIDE
from .._runtime.requirements import normal
from . import proof
from .causes import TORCH_LIBRARY, is_torch_symbol
from .elf import Library, NotALibrary
from .subject import Binary

#: In the dist-info of what `opbuilder install` has built.
STAMP = "opbuilder.json"


def names_release(text: str, version: str) -> bool | None:
    """Whether a tag such as pt210, torch2.10 or torch2100 is for that torch. None for no tag."""
    if not (tag := re.search(r"(?<![a-z])(?:pt|torch)_?(2[._]?\d+)", text)):
        return None
    own, digits = "{}{}".format(*fit.numbers(version)), re.sub(r"\D", "", tag[1])
    return digits == own or (tag[1].isdigit() and digits[:-1] == own)


class Package:
    def __init__(self, distribution: metadata.Distribution, suffixes: Sequence[str]) -> None:
        self.distribution, self.suffixes = distribution, suffixes
        self.site = Path(str(distribution.locate_file("")))

    @cached_property
    def name(self) -> str:
        return normal(self.distribution.metadata["Name"] or "")

    @property
    def version(self) -> str:
        return self.distribution.version

    def _json(self, file: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError, TypeError):
            return dict(json.loads(self.distribution.read_text(file) or "{}"))
        return {}

    @property
    def stamp(self) -> dict[str, Any]:
        return self._json(STAMP)

    @property
    def origin(self) -> dict[str, Any]:
        return self._json("direct_url.json")

    @property
    def editable_folder(self) -> Path | None:
        if not self.origin.get("dir_info", {}).get("editable"):
            return None
        return Path(urllib.request.url2pathname(urllib.parse.urlsplit(self.origin["url"]).path))

    @cached_property
    def files(self) -> list[Path]:
        # Quicker than Distribution.files, which looks at each.
        rows = (self.distribution.read_text("RECORD") or "").splitlines()
        return [self.site / row.rsplit(",", 2)[0].strip('"') for row in rows if row]

    def _in_place(self) -> Iterator[tuple[Path, Path]]:
        for parent, folders, names in os.walk(self.editable_folder) if self.editable_folder else ():
            folders[:] = [folder for folder in folders if not ASIDE.fullmatch(folder)]
            for file in (Path(parent, name) for name in names if name.endswith(".so")):
                yield file, [*Binary(file).package, file][0].parent

    @cached_property
    def binaries(self) -> dict[loading.Module, Library]:
        """Those for this Python."""
        shipped = ((file, self.site) for file in self.files if file.name.endswith(".so"))
        found = {}
        for file, root in (*shipped, *self._in_place()):
            with contextlib.suppress(OSError, NotALibrary):
                if (binary := Binary(file)).suffix in self.suffixes:
                    name = ".".join([*file.parent.relative_to(root).parts, binary.leaf])
                    found[loading.Module(str(file), name)] = Library(str(file))
        return found

    @cached_property
    def extensions(self) -> list[loading.Module]:
        """The binaries that link torch."""
        binaries = self.binaries if self.name != "torch" else {}
        return [m for m, file in binaries.items() if any(map(TORCH_LIBRARY.match, file.needed))]

    def _loaders_misfits(self, torch: dict[str, Any]) -> dict[loading.Module, tuple[str, ...]]:
        """Of the extensions that have a loader."""
        built = {m: _loaders.built_for(Binary(Path(m.file)).loader) for m in self.extensions}
        return {module: fit.torch_misfit(facts, torch) for module, facts in built.items() if facts}

    def meant_for(self, torch: dict[str, Any]) -> list[loading.Module]:
        """Its extensions, less those for other releases if it brings one for each torch."""
        fits = {module: names_release(module.name, torch["version"]) for module in self.extensions}
        fits.update({module: not why for module, why in self._loaders_misfits(torch).items()})
        return [module for module in fits if fits[module] is not False or not any(fits.values())]

    @property
    def is_tied_to_its_torch(self) -> bool:
        """Torch keeps no C++ ABI between releases, even where every symbol is still there."""
        symbols = (name for module in self.extensions for name in self.binaries[module].undefined)
        return any(name.startswith("_Z") and is_torch_symbol(name) for name in symbols)

    def stamp_misfit(self, torch: dict[str, Any]) -> str:
        built, here = self.stamp.get("torch"), torch["version"]
        misfits = [*self._loaders_misfits(torch).values()]
        if misfits and all(misfits):
            return f"it was built for {' and '.join(dict.fromkeys(why[0] for why in misfits))}"
        if built and fit.numbers(built) != fit.numbers(here):
            reason = f"it was built for torch {built}"
        elif not built and names_release(self.version, here) is False:
            reason = "its version names another release of torch"
        else:
            return ""
        return reason * self.is_tied_to_its_torch


def packages(path: Iterable[str], suffixes: Sequence[str]) -> dict[str, Package]:
    """By name. The first on the path wins, as for an import."""
    found: dict[str, Package] = {}
    for distribution in metadata.distributions(path=list(path)):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            package = Package(distribution, suffixes)
            found.setdefault(package.name, package)
    return found


def for_another_torch(
    candidates: Iterable[Package], torch: dict[str, Any], request: loading.Request
) -> dict[str, str]:
    """The names of those that were built for one, each with how that shows."""
    owners = {module: package for package in candidates for module in package.meant_for(torch)}
    errors = loading.errors(request, list(owners)) if owners else []
    found: dict[str, str] = {}
    for (module, package), error in zip(owners.items(), errors, strict=True):
        if proof.is_for_another_torch(error):
            found.setdefault(package.name, f"{module.name}: {proof.plain(error)}")
    for package in dict.fromkeys(owners.values()):
        if misfit := package.stamp_misfit(torch):
            found[package.name] = misfit
    return found
