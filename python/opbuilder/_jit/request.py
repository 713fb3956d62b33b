"""The description of a build, checked at once, and the key that it is cached under."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from .._runtime import cpu
from . import flags

PathLike = str | os.PathLike[str]

# The tools read these themselves, so neither CMake's record nor a command line shows a change.
TOOL_VARIABLES = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_RUN_PATH",
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "CMAKE_PREFIX_PATH",
    "CMAKE_TOOLCHAIN_FILE",
    # The record does not tell an empty one, which has a meaning, from one that is unset.
    "TORCH_XPU_ARCH_LIST",
]
PROJECT_VARIABLES = ["CC", "CFLAGS", "CXXFLAGS", "CUDAFLAGS", "LDFLAGS", "CMAKE_BUILD_TYPE"]
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".sycl")
NOT_SOURCE_MARKS = {"CMakeCache.txt", "pyvenv.cfg", "conda-meta", "locks"}


def as_list(value: PathLike | Iterable[PathLike] | None) -> list[str]:
    if isinstance(value, (str, os.PathLike)):
        value = [value]
    return [os.fspath(item) for item in value or ()]


def check_name(name: object) -> None:
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise ValueError(f"a module's name must be an ASCII identifier, and {name!r} is not")


def digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def source_names(directory: str) -> list[str]:
    """The sources under a project, leaving out build trees, environments and hidden folders."""
    names = []
    for parent, folders, files in os.walk(directory):
        if parent != directory and NOT_SOURCE_MARKS.intersection(files + folders):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        names += [os.path.join(parent, name) for name in files if name.endswith(SOURCE_SUFFIXES)]
    return sorted(names)


@dataclass(kw_only=True, init=False, eq=False, repr=False)
class Request:
    """Requests with one `key` share a build tree, and differ only in their files and `variant`."""

    name: str
    #: What loading gives: a module, the path of a library that it has loaded, or a program's path.
    kind: Literal["module", "library", "program"] = "module"
    #: Stands in for the cache.
    build_directory: PathLike | None = None
    verbose: bool = False
    #: Whether it may be built now. None leaves that to OPBUILDER_JIT.
    jit: bool | None = None
    #: It is to be shipped, and nobody is about to edit it.
    ahead_of_time: bool = False
    label: str = field(init=False)
    variant: str = field(init=False)

    def facts(self) -> list[object]:
        raise NotImplementedError

    def edits(self) -> list[int]:
        """Changes when a source that is known before the build does."""
        return []

    def key(self) -> str:
        import torch

        facts = self.facts()
        native = sorted(cpu.features()) if "=native" in ascii(facts) else ""
        variables = [os.environ.get(name) for name in TOOL_VARIABLES]
        identity = [sys.prefix, sys.version, torch.__file__, str(torch.__version__), __file__]
        return f"{self.label[:60]}-{digest(facts, native, variables, identity)}"


@dataclass(kw_only=True, eq=False, repr=False)
class Extension(Request):
    """Sources and flags, from which a CMake project is written."""

    sources: list[str] = field(default_factory=list)
    #: Sources that are given as text, by file name.
    texts: dict[str, str] = field(default_factory=dict)
    include_dirs: list[str]
    definitions: list[str] = field(default_factory=list)
    cxx_flags: list[str]
    cuda_flags: list[str]
    link_flags: list[str]
    with_cuda: bool
    sycl_flags: list[str] = field(default_factory=list)
    with_sycl: bool = False
    #: Functions that must exist, by library.
    functions: dict[str, list[str]] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)
    architectures: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name in (self.name, *(name for names in self.functions.values() for name in names)):
            check_name(name)
        self.label, self.variant = self.name, digest(self.texts)
        self.sources = list(dict.fromkeys(os.path.abspath(path) for path in self.sources))
        if not self.sources and not self.texts:
            raise ValueError(f"{self.name} has no sources")
        for path in self.sources:
            if not os.path.isfile(path):
                raise FileNotFoundError(f"{self.name}: the source file {path} does not exist")
        self.include_dirs = [os.path.abspath(path.strip()) for path in self.include_dirs]
        self.cxx_flags, self.cuda_flags = flags.split(self.cxx_flags), flags.split(self.cuda_flags)
        self.sycl_flags = flags.split(self.sycl_flags)
        self.link_flags = flags.for_linker(self.link_flags)

    @property
    def has_kernels(self) -> bool:
        return any(name.endswith((".cu", ".cuh", ".hip")) for name in [*self.sources, *self.texts])

    @property
    def has_sycl_kernels(self) -> bool:
        return any(name.endswith(".sycl") for name in [*self.sources, *self.texts])

    def edits(self) -> list[int]:
        return [os.stat(path).st_mtime_ns for path in self.sources]

    def facts(self) -> list[object]:
        own = {name: getattr(self, name) for name in Extension.__annotations__}
        own["texts"] = list(self.texts)
        return [self.name, self.kind == "program", self.ahead_of_time, own]


@dataclass(kw_only=True, eq=False, repr=False)
class Project(Request):
    """A CMake project of the user's."""

    directory: str
    options: list[str]

    def __post_init__(self) -> None:
        if not os.path.isfile(os.path.join(self.directory, "CMakeLists.txt")):
            raise FileNotFoundError(f"{self.directory} holds no CMakeLists.txt")
        self.label = re.sub(r"\W", "_", os.path.basename(self.directory), flags=re.ASCII)
        # A glob may pick up a new source anywhere.
        self.variant = digest(source_names(self.directory))

    def facts(self) -> list[object]:
        variables = [os.environ.get(name) for name in PROJECT_VARIABLES]
        return [self.directory, self.options, variables]
