"""What glibc's dynamic loader would do with a library, worked out without running anything."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .._runtime import libraries
from .elf import Library, NotALibrary


class Rule(Enum):
    """What leads the loader to a file."""

    PATH = "its own path"
    PRELOAD = "LD_PRELOAD"
    TORCH = "import torch"
    RPATH = "RPATH"
    LIBRARY_PATH = "LD_LIBRARY_PATH"
    RUNPATH = "RUNPATH"
    SYSTEM = "the system"
    PACKAGE = "its package"


class Place(NamedTuple):
    path: str
    rule: Rule = Rule.PATH


class Failure(NamedTuple):
    #: "library", "version" or "symbol".
    kind: str
    name: str
    needed_by: Library
    #: The name of the library that should have had it, where the file says so.
    expected: str = ""


@cache
def read(real_path: str) -> Library:
    return Library(real_path)


@cache
def _system_cache() -> dict[str, list[str]]:
    tool = shutil.which("ldconfig", path="/sbin:/usr/sbin:/usr/bin")
    try:
        listing = subprocess.run([tool or "", "-p"], capture_output=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        listing = b""
    found: dict[str, list[str]] = {}
    for name, path in re.findall(r"\t(\S+) .* => (.*)", os.fsdecode(listing)):
        found.setdefault(name, []).append(path)
    return found


class Process:
    """The libraries of an interpreter.

    `preloaded` lists those that `import torch` adds, and `by_hand` those that a package may load.
    """

    def __init__(self, interpreter: Library, preloaded: list[str], by_hand: list[Path]) -> None:
        self.interpreter, self._by_hand = interpreter, by_hand
        self.by_name: dict[str, Library] = {}
        self.found_at: dict[Library, Place] = {interpreter: Place(interpreter.path)}
        self._loaded_by: dict[Library, Library] = {}
        self.everywhere = self._closure(interpreter, [])
        for path in libraries.entries("LD_PRELOAD"):
            if library := self._add(Place(path, Rule.PRELOAD)):
                self.everywhere += self._closure(library, [])
        for path in preloaded:
            library = self._add(Place(path, Rule.TORCH))
            if library and os.path.basename(path) == "libtorch_global_deps.so":
                self.everywhere.append(library)
        # Only now, since what torch has loaded beats any search.
        if last := self.by_name.get("libtorch_global_deps.so"):
            self.everywhere += self._closure(last, [])
        self.scope: list[Library] = []

    def open(self, path: str) -> Library | None:
        """The library, if the loader would take it. It passes over one for another machine."""
        try:
            library = read(os.path.realpath(path))
        except (OSError, NotALibrary):
            return None
        return library if library.machine == self.interpreter.machine else None

    def _add(self, place: Place) -> Library | None:
        if library := self.open(place.path):
            self.found_at.setdefault(library, place)
            self.by_name.setdefault(library.soname or os.path.basename(place.path), library)
        return library

    def _folders(self, text: str, owner: Library) -> list[str]:
        origin = os.path.dirname(os.path.abspath(self.found_at[owner].path))
        entries = text.split(":") if text else []
        return [re.sub(r"\$ORIGIN\b|\$\{ORIGIN\}", lambda _: origin, e) or "." for e in entries]

    def places(self, name: str, user: Library) -> Iterator[Place]:
        """Where the loader looks for what `user` needs, in order."""
        if "/" in name:
            yield Place(self._folders(name, user)[0])
            return
        rules = []
        owner: Library | None = user
        while owner and user.runpath is None:
            rules.append((owner.rpath, owner, Rule.RPATH))
            last = owner is self.interpreter
            owner = None if last else self._loaded_by.get(owner, self.interpreter)
        rules.append((os.environ.get("LD_LIBRARY_PATH", ""), self.interpreter, Rule.LIBRARY_PATH))
        rules.append((user.runpath or "", user, Rule.RUNPATH))
        for text, holder, rule in rules:
            for folder in self._folders(text, holder):
                yield Place(os.path.join(folder, name), rule)
        defaults = [f"{folder}/{name}" for folder in ("/lib64", "/usr/lib64", "/lib", "/usr/lib")]
        for path in [*_system_cache().get(name, []), *defaults]:
            yield Place(path, Rule.SYSTEM)
        yield from (Place(str(own), Rule.PACKAGE) for own in self._by_hand if own.name == name)

    def _find(self, name: str, user: Library) -> Library | None:
        if name not in self.by_name:
            for place in self.places(name, user):
                if library := self._add(place):
                    self._loaded_by.setdefault(library, user)
                    self.by_name[name] = library
                    break
                if os.path.isfile(place.path) and os.access(place.path, os.R_OK):
                    # The loader stops at a damaged file, and so does this.
                    read(os.path.realpath(place.path))
        return self.by_name.get(name)

    def _closure(self, start: Library, failures: list[Failure]) -> list[Library]:
        order = [start]
        for user in order:
            for name in user.needed:
                library = self._find(name, user)
                if library is None:
                    failures.append(Failure("library", name, user))
                elif library not in order:
                    order.append(library)
        return order

    def load(self, module: Library, path: str) -> list[Failure]:
        """As in the loader, a missing library or version hides the symbols that follow from it."""
        before = set(self.found_at)
        self.found_at.setdefault(module, Place(path))
        failures: list[Failure] = []
        own = self._closure(module, failures)
        self.scope = list(dict.fromkeys([*self.everywhere, *own]))
        new = [library for library in own if library is module or library not in before]
        failures += [
            Failure("version", version, library, name)
            for library in new
            for name, version in library.needed_versions
            if name in self.by_name
            and self.by_name[name].versions
            and version not in self.by_name[name].versions
        ]
        return failures or [
            Failure("symbol", symbol, library, expected)
            for library in new
            if self.found_at[library].rule is not Rule.SYSTEM
            for symbol, expected in library.undefined.items()
            if not any(other.defines(symbol) for other in self.scope)
        ]
