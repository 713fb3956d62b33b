"""Finds the binaries behind a module's name or a path, and what surrounds each."""

from __future__ import annotations

import glob
import json
import os
import re
import subprocess
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from .. import _loaders, _runtime
from .._runtime import fit
from . import linker
from .elf import Library, NotALibrary

LOCATE_SECONDS = 30
MOST_BINARIES = 100


class Binary(NamedTuple):
    path: Path

    def read(self) -> Library:
        return linker.read(os.path.realpath(self.path))

    @property
    def leaf(self) -> str:
        """The last part of its module's name."""
        return self.path.name.partition(".")[0].removesuffix("-native")

    @property
    def suffix(self) -> str:
        """With its tag, if it has one that names a Python."""
        match = re.search(r"\.(cpython|pypy|abi3)[^.]*\.so$", self.path.name)
        return match[0] if match else ".so"

    @property
    def loader(self) -> str:
        """The text of the loader that OpBuilder wrote for it, or ""."""
        text = text_of(self.path.with_name(f"{self.leaf}.py"))
        return text if _loaders.binary(text) == self.path.name else ""

    @property
    def package(self) -> list[Path]:
        """The folders of the packages above it, the outermost first."""
        marked = [f for f in self.path.parents[:4] if os.path.isfile(f / "__init__.py")]
        return [f for f in reversed(self.path.parents) if marked and f.is_relative_to(marked[-1])]

    def _package_says(self, pattern: str) -> bool:
        files = (file for folder in self.package for file in folder.glob("*.py"))
        nested = (file for folder in self.package[:1] for file in folder.glob("_*/*.py"))
        return any(re.search(pattern, text_of(file)) for file in chain(files, nested))

    @property
    def comes_after_torch(self) -> bool:
        return bool(self.loader) or self._package_says(r"(?m)^\s*(import|from) torch\b")

    @property
    def is_loaded_by_hand(self) -> bool:
        """Whether its package loads files by their paths, and not only with `import`."""
        return self._package_says(r"\b(load_library|CDLL|LoadLibrary)\(")

    @property
    def libraries_of_package(self) -> list[Path]:
        return sorted(self.package[0].rglob("*.so*")) if self.is_loaded_by_hand else []


def text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace") if path.is_file() else ""
    except OSError:
        return ""


def is_module_name(subject: str) -> bool:
    named = all(part.isidentifier() for part in subject.split("."))
    is_file = os.path.lexists(subject) and not os.path.isdir(subject)
    return named and not is_file and not subject.endswith((".so", ".py", ".pyd"))


def locate(python: str, name: str | None) -> dict[str, Any]:
    """Asks the interpreter. See _runtime/locate.py."""
    command = [python, "-B", _runtime.MAIN, "locate", *filter(None, [name])]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=LOCATE_SECONDS
        )
        facts: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    except (subprocess.TimeoutExpired, IndexError, ValueError):
        raise ValueError(f"{python} could not say where its modules are") from None
    return facts


def _is_extension(file: Path) -> bool:
    if not file.name.startswith("lib") or file.name.count(".") > 1:
        return True
    try:
        return Binary(file).read().defines(f"PyInit_{file.stem}")
    except (OSError, NotALibrary):
        return False


def _variants(loader: Path) -> list[Path]:
    """The binaries that it chooses from, if it is of a wheel for several torches."""
    pattern = _loaders.variants(text_of(loader))
    loaders = (Path(os.path.normpath(p)) for p in loader.parent.glob(pattern)) if pattern else ()
    return [p.with_name(name) for p in loaders if (name := _loaders.binary(text_of(p)))]


def _in_folders(folders: list[str]) -> list[Binary]:
    found = [Path(at, name) for top in folders for at, _, names in os.walk(top) for name in names]
    found += [binary for file in found if file.suffix == ".py" for binary in _variants(file)]
    files = sorted({file for file in found if file.suffix == ".so" and _is_extension(file)})
    if not files:
        raise ValueError(f"{folders[0]} holds no compiled extension")
    if len(files) > MOST_BINARIES:
        raise ValueError(f"{folders[0]} holds {len(files)} extensions. Name one of them.")
    return [Binary(file) for file in files]


def without_other_pythons(binaries: list[Binary], suffixes: list[str]) -> list[Binary]:
    """Leaves out a build for another Python that lies beside one for this."""
    places = {b: (b.path.parent, b.leaf) for b in binaries}
    served = {place for b, place in places.items() if b.suffix in suffixes}
    return [b for b, place in places.items() if b.suffix in suffixes or place not in served]


def without_other_torches(binaries: list[Binary], torch: dict[str, Any] | None) -> list[Binary]:
    """Of a wheel for several torches, leaves out the other builds if one is for this torch."""
    built = {b: _loaders.built_for(b.loader) for b in binaries if ".variants/" in str(b.path)}
    if not (torch and torch.get("version")):
        return binaries
    unfit = {b for b, facts in built.items() if facts and fit.torch_misfit(facts, torch)}
    return binaries if unfit == built.keys() else [b for b in binaries if b not in unfit]


def in_path(path: Path) -> list[Binary]:
    """The file itself, a loader's binary, or the extensions in a folder."""
    os.stat(path)  # The system says best what is wrong with a path.
    if path.is_dir():
        return _in_folders([str(path)])
    if path.suffix != ".py":
        return [Binary(path)]
    if name := _loaders.binary(text_of(path)):
        return in_path(path.with_name(name))
    if files := _variants(path):
        return [*map(Binary, sorted(files))]
    raise ValueError(f"{path} is Python code. Name the compiled extension that it imports.")


def of_module(name: str, facts: dict[str, Any]) -> list[Binary]:
    if facts.get("folders"):
        return _in_folders(facts["folders"])
    if facts.get("file"):
        return in_path(Path(facts["file"]))
    if "missing" not in facts:
        raise ValueError(f"{name} is built into the interpreter")
    # Python passes over a file that was built for another Python.
    pattern = facts["missing"].rpartition(".")[2] + ".*.so"
    for folder in facts["searched"]:
        if others := sorted(glob.glob(os.path.join(glob.escape(folder), pattern))):
            return [Binary(Path(others[0]))]
    raise ValueError(f"there is no file {name}, and no module named {facts['missing']!r}")
