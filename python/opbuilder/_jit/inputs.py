"""What a finished build read."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path

from .. import _settings
from .._shared import includes
from . import tools
from .tree import Tree


def include_folders(tree: Tree) -> set[str]:
    """The user's folders in which a new file could hide an included one."""
    folders: set[str] = set()
    for entry in json.loads((tree.binary / "compile_commands.json").read_bytes()):
        words = shlex.split(entry["command"].replace(os.sep, "/"))
        folders.update(word[2:] for word in words if re.match(r"-I(\w:)?/", word))
        folders.add(os.path.dirname(entry["file"]))
    real = {os.path.realpath(folder) for folder in folders}
    return {folder for folder in real if not folder.startswith(os.path.realpath(tree.folder))}


def files(tree: Tree) -> list[str]:
    """The files outside this tree that the build read, less those that the record covers."""
    _, graph = tools.run(tree.ninja("-t", "graph", "all", "build.ninja"), tree.env)
    nodes = re.findall(r'(?m)^"\w+" \[label="(.*)"\]$', graph)
    names = set(nodes)
    for node in nodes:
        if node.endswith((".o", ".obj")) and (depfile := tree.binary / f"{node}.d").exists():
            names.update(includes.read_depfile(depfile))
    if any(node.endswith(".obj") for node in nodes):
        # MSVC writes no depfile: Ninja reads its output.
        _, listed = tools.run(tree.ninja("-t", "deps"), tree.env)
        names.update(re.findall(r"(?m)^    (.*)$", listed))

    record = tree.record
    covered = [tree.folder, Path(record["torch"]["root"]), _settings.cache_root() / "headers"]
    covered += [path for path in tree.binary.glob("_opbuilder/torch-*/*")]
    prefixes = tuple(os.path.realpath(path) + os.sep for path in covered)
    # The compiler's, Python's and CMake's own files change only with those programs.
    bundled = re.compile(
        r"/include/(c\+\+/[\d.]+|python3\.\d+t?)/|/lib/(gcc|clang)/|/share/cmake-\d"
        r"|/VC/Tools/MSVC/|/Windows Kits/"
    )
    resolve = _Resolver()
    found = set()
    for name in names:
        # The name itself is kept where it can be, since a link may be pointed elsewhere.
        path = os.path.join(tree.binary, name)
        real = resolve(path)
        is_bundled = bundled.search(real.replace(os.sep, "/"))
        if not real.startswith(prefixes) and not is_bundled and os.path.isfile(real):
            found.add(real if path.startswith(str(tree.folder)) else path)
    return sorted(found)


class _Resolver:
    """os.path.realpath for thousands of files in a few folders."""

    def __init__(self) -> None:
        self.folders: dict[str, str] = {}

    def __call__(self, path: str) -> str:
        folder, name = os.path.split(path)
        if folder not in self.folders:
            self.folders[folder] = os.path.realpath(folder)
        path = os.path.join(self.folders[folder], name)
        return os.path.realpath(path) if os.path.islink(path) else path
