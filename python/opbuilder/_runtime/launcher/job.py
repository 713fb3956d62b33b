"""One compile of one source, and the settings that it runs under."""

from __future__ import annotations

import os
import re
import shlex
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..command import NVCC_VARIABLES, Command, options, spelt_out, without
from ..includes import include_folders

DEPENDENCY_SWITCHES = (
    "-MD",
    "-MMD",
    "--generate-dependencies-with-compile",
    "--generate-nonsystem-dependencies-with-compile",
)
INCLUDE = re.compile(rb'(?:#[ \t]*include|__has_include[ \t]*\()[ \t]*[<"]([^>"\n]+)')
TORCH = ("torch/", "ATen/", "c10/")
LIBRARIES = (*TORCH, "pybind11/", "Python.h", "cuda/", "cub/", "thrust/")


class Settings(NamedTuple):
    #: ON, OFF or COMPARE.
    trim: str
    #: The user's cache, or "" if there is none that can be trusted.
    cache: str
    limit: str
    #: A folder of this build's.
    work: str
    #: The C++ compiler that builds the trimmer.
    compiler: str
    #: The program, or "".
    ccache: str
    #: Whether the sources are being edited and reloaded.
    reloads: bool


class Job(Command):
    """Its words start with the compiler."""

    @cached_property
    def flags(self) -> list[str]:
        """With those that nvcc takes from files and variables."""
        if not self.is_nvcc:
            return self.words
        ambient = " ".join(os.environ.get(name, "") for name in NVCC_VARIABLES)
        return [*spelt_out(self.words), *shlex.split(ambient)]

    @property
    def is_plain(self) -> bool:
        """Whether it makes one named object of one source."""
        to_object = {"-c", "-dc", "--compile", "--device-c"} & {*self.words}
        is_named = self.output not in ("", os.devnull)
        return bool(self.compiles and to_object and len(self.sources) == 1 and is_named)

    @property
    def depfile(self) -> str:
        if not {*DEPENDENCY_SWITCHES} & {*self.words}:
            return ""
        return self.value("-MF", "--dependency-output") or str(Path(self.output).with_suffix(".d"))

    def with_depfile(self, depfile: str) -> Job:
        """It then lists system headers too, since torch's may be among them."""
        places = [place for place, _ in options(self.words, "-MF", "--dependency-output")]
        words = [word for word in without(self.words, places) if word not in DEPENDENCY_SWITCHES]
        return Job([*words, "-MD", "-MF", depfile])

    def with_output(self, output: str | Path) -> Job:
        places = [place for place, _ in options(self.words, "-o", "--output-file")]
        return Job([*without(self.words, places), "-o", str(output)])

    @cached_property
    def own_includes(self) -> list[tuple[str, str]]:
        """Each name that the project's files include, and its file in the -I folders, or ""."""
        folders = include_folders(self.flags)
        files = [*self.sources, *(name for _, name in options(self.flags, "-include"))]
        found = []
        for file in filter(os.path.isfile, files):
            for name in map(os.fsdecode, INCLUDE.findall(Path(file).read_bytes())):
                paths = (os.path.join(folder, name) for folder in (os.path.dirname(file), *folders))
                path = next(map(os.path.normpath, filter(os.path.isfile, paths)), "")
                found.append((name, path))
                if path and path not in files and not name.startswith(LIBRARIES):
                    files.append(path)
        return found

    @property
    def includes_torch(self) -> bool:
        return any(name.startswith(TORCH) for name, _ in self.own_includes)
