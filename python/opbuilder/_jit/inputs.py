"""What a build read, by its compilers' and linkers' own account, and what could take its place."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import _runtime, _tools
from .._paths import ROOT
from .._runtime import shadows
from . import commands, manifest
from .tree import Tree

HEADER_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
# Of the folders that a compiler searches by itself, these change only with that compiler.
COMPILERS_OWN = re.compile(
    r"/include/(.*/)?c\+\+/|/lib/(gcc|clang)/|/VC/Tools/MSVC/|/Windows Kits/"
)
# No depfile lists a header that was only asked about.
ASKED_ABOUT = re.compile(rb'__has_include(?:_next)?\s*\(\s*[<"]([^>"\n]+)')


class Inputs:
    """Of the tree as it is now. `started` is when its build began."""

    def __init__(self, tree: Tree, started: int) -> None:
        self._tree, self._started = tree, started
        self._real_folder = functools.cache(shadows.real)
        #: Whether the outputs are known to be made from the files as they are now.
        self.settled = True
        self._read_toolchains()

        _, graph = _tools.run(tree.ninja("-t", "graph", "all", "build.ninja"), tree.env)
        nodes = set(re.findall(r'(?m)^"\w+" \[label="(.*)"\]$', graph))
        self._headers, self._libraries = self._msvc_headers(nodes), set[str]()
        #: By output, the files that Ninja does not know it to depend on.
        self.unseen: dict[str, list[str]] = {}
        for command in commands.read(tree, nodes):
            self._add(command)

        named = {os.path.join(tree.binary, node) for node in nodes} | self._headers
        paths = self._watched(named).union(*self.unseen.values())
        self.files = self._states(path for path in sorted(paths) if not os.path.isdir(path))
        self.shadows = self._watch_shadows()

    def _read_toolchains(self) -> None:
        tree = self._tree
        self._include_folders = self._listed_in(*HEADER_VARIABLES)
        self._library_folders = self._listed_in("LIBRARY_PATH")
        users = set(map(shadows.real, self._include_folders | self._library_folders))
        self._include_folders |= self._listed_in("INCLUDE")

        replies = tree.binary / ".cmake/api/v1/reply"
        index = json.loads(max(replies.glob("index-*.json")).read_bytes())
        reply = json.loads((replies / index["reply"]["toolchains-v1"]["jsonFile"]).read_bytes())
        for toolchain in reply["toolchains"]:
            implicit = toolchain["compiler"].get("implicit", {})
            self._include_folders.update(implicit.get("includeDirectories", ()))
            self._library_folders.update(implicit.get("linkDirectories", ()))
        implied = set(map(shadows.real, self._include_folders | self._library_folders)) - users

        # The record covers these, through the programs and libraries that they come with.
        covered: list[str | Path] = [path for path in implied if COMPILERS_OWN.search(path + "/")]
        covered += [tree.folder, tree.record["torch"]["root"]]
        covered += [index["cmake"]["paths"]["root"], sysconfig.get_path("include")]
        covered += tree.binary.glob("_opbuilder/torch-*/*")
        self._covered = tuple(f"{shadows.real(path)}/" for path in covered)

        toolkit = tree.record["toolkit"] or {}
        shared = [*implied, tree.record["python"]["prefix"], toolkit.get("root"), "/bin"]
        shared.append((tree.record.get("sycl_compiler") or {}).get("root"))
        shared.append(_runtime.FOLDER)
        shared += [os.path.join(ROOT, name) for name in ("cmake", "include", "modules")]
        shared += [part["include_dir"] for part in (toolkit.get("components") or {}).values()]
        #: The folders of the system, the environment and the tools.
        self.shared_folders = sorted({shadows.real(path) for path in shared if path})

    def _listed_in(self, *variables: str) -> set[str]:
        items = os.pathsep.join(self._tree.env.get(name, "") for name in variables)
        paths = filter(None, items.split(os.pathsep))
        return {os.path.join(self._tree.binary, path).replace(os.sep, "/") for path in paths}

    def _msvc_headers(self, nodes: set[str]) -> set[str]:
        """MSVC writes no depfile: Ninja reads its output."""
        if not any(node.endswith(".obj") for node in nodes):
            return set()
        _, listed = _tools.run(self._tree.ninja("-t", "deps"), self._tree.env)
        names = re.findall(r"(?m)^    (.*)$", listed)
        return {os.path.join(self._tree.binary, name).replace(os.sep, "/") for name in names}

    def _add(self, command: commands.Command) -> None:
        headers, linked = [], []
        try:
            headers, linked = command.headers(), command.linked()
        except OSError:
            self.settled = False
        self._headers.update(headers)
        self._libraries.update(linked)
        self._include_folders.update(command.include_folders)
        self._library_folders.update(command.library_folders)
        unseen = self._watched({*command.named_files, *linked} - set(headers))
        self.unseen.setdefault(command.output, []).extend(sorted(unseen))

    def _resolve(self, path: str) -> str:
        """os.path.realpath for thousands of files in a few folders."""
        folder, name = os.path.split(path)
        path = f"{self._real_folder(folder)}/{name}"
        return shadows.real(path) if os.path.islink(path) else path

    def _watched(self, paths: Iterable[str]) -> set[str]:
        found = set()
        for path in paths:
            if not f"{(real := self._resolve(path))}/".startswith(self._covered):
                # The name itself is kept where it can be, since a link may be pointed elsewhere.
                found.add(real if Path(path).is_relative_to(self._tree.folder) else path)
        return found

    def _states(self, paths: Iterable[str]) -> dict[str, manifest.State]:
        states = {}
        for path in paths:
            try:
                states[path] = manifest.state(path)
                if max(states[path][2], manifest.changed_at(os.lstat(path))) > self._started:
                    self.settled = False
            except OSError:
                self.settled = False
        return states

    def _watch_shadows(self) -> dict[str, Any]:
        headers = self._watched(self._headers)
        names = shadows.names_of(self._headers, self._include_folders)
        for path in headers:
            with contextlib.suppress(OSError):
                names.update(map(os.fsdecode, ASKED_ABOUT.findall(Path(path).read_bytes())))
        for path in self._libraries:
            if library := re.fullmatch(r"(lib.*?)\.(a|so[.\d]*)", os.path.basename(path)):
                names.update([library[0], f"{library[1]}.so", f"{library[1]}.a"])
        # An #include "..." looks beside its own file first.
        beside = set(map(os.path.dirname, headers))
        folders = self._watched(self._include_folders | self._library_folders | beside)
        watch = shadows.watch(folders, names, self._started)
        read = map(self._resolve, self._headers | self._libraries)
        with contextlib.suppress(OSError):
            if not shadows.appeared_since(watch, self._started, read):
                return watch
        self.settled = False
        return watch
