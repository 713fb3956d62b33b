"""Reads the commands of a build tree: the words that compilers and linkers got."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .. import _tools
from .._runtime import includes
from .._runtime.command import NVCC_VARIABLES
from .tree import Tree

# What follows these is written, and not read.
OUTPUT_FLAG = re.compile(r"-o$|-M[FTQ]$|--?Map$|--dependency-file$|--out-|-f.*(dump|info|trace)")


class Command(NamedTuple):
    output: str
    #: With those in response files, and with -Wl,a,b as three.
    words: list[str]
    response_files: list[str]
    #: Where it ran.
    folder: Path

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, name).replace(os.sep, "/")

    def _values(self, flag: str) -> list[str]:
        pairs = itertools.pairwise([*self.words, ""])
        found = [(re.fullmatch(f"(?:{flag})=?(.*)", word), following) for word, following in pairs]
        return [self._path(match[1] or following) for match, following in found if match]

    @property
    def include_folders(self) -> list[str]:
        return [self._path(name) for name in includes.include_folders(self.words)]

    @property
    def library_folders(self) -> list[str]:
        return self._values("-L|--library-path|[-/]LIBPATH:")

    @property
    def named_files(self) -> list[str]:
        """Such as the compiler, its plugins and specs, and version scripts."""
        parts = ["", *(part for word in self.words for part in word.split("=", 1))]
        names = [name for flag, name in itertools.pairwise(parts) if not OUTPUT_FLAG.match(flag)]
        files = [name for name in names if os.path.isabs(name) and os.path.isfile(name)]
        return files + self.response_files

    def headers(self) -> list[str]:
        """As the compiler reports them. Raises OSError if it has not."""
        depfiles = self._values("-MF")[-1:]
        return [self._path(name) for file in depfiles for name in includes.read_depfile(Path(file))]

    def linked(self) -> list[str]:
        """As the linker reports them. Raises OSError if it has not."""
        found = []
        for file in (self._values("-Map") + self._values("--dependency-file"))[-1:]:
            text = os.fsdecode(Path(file).read_bytes())
            # Each has a rule of its own in a depfile, and a line in a map. GNU ld escapes nothing.
            pattern = r"(?m)^LOAD (.*)$" if "\nLOAD " in text else r"(?m)^(?<=\n\n)(.+):$"
            for name in re.findall(pattern, text):
                escaped = re.sub(r"\\([ #])", r"\1", name).replace("$$", "$")
                found.append(self._path(name if os.path.exists(self._path(name)) else escaped))
        # Link-time optimisation reads objects that it then deletes.
        return [path for path in found if os.path.exists(path) or not path.endswith(".o")]


def _split(text: str) -> list[str]:
    try:
        return shlex.split(text.replace(os.sep, "/"))
    except ValueError:
        return text.split()


def _expand(words: list[str], folder: Path, files: list[str]) -> Iterator[str]:
    for before, word in itertools.pairwise(["", *words]):
        if word.startswith("-Wl,"):
            yield from _expand(word.split(",")[1:], folder, files)
            continue
        named = re.fullmatch(r"(?:@|--options-file=|-optf=)(.+)", word)
        if not named and before not in ("--options-file", "-optf"):
            yield word
        elif (path := os.path.join(folder, named[1] if named else word)) not in files:
            files.append(path)
            with contextlib.suppress(OSError):
                yield from _expand(_split(os.fsdecode(Path(path).read_bytes())), folder, files)


def read(tree: Tree, outputs: set[str]) -> Iterator[Command]:
    """Those that made one of `outputs`."""
    _, text = _tools.run(tree.ninja("-t", "compdb", "-x"), tree.env)
    steps, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("["))
    ambient = _split(" ".join(tree.env.get(name, "") for name in NVCC_VARIABLES))
    for step in steps:
        output = step["output"].replace(os.sep, "/")
        if output not in outputs or not (tree.binary / output).exists():
            continue
        for _, group in itertools.groupby(_split(step["command"]), lambda word: word == "&&"):
            words, files = list(group), list[str]()
            # The other parts are the project's own steps, which may write anywhere.
            if "-o" in words or "/showIncludes" in words:
                words = list(_expand(words + ambient * ("cu" in words), tree.binary, files))
                yield Command(output, words, files, tree.binary)
