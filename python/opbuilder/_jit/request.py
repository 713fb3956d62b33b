"""What is to be built, checked at once, and the key that it is cached under."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence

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
]
PROJECT_VARIABLES = ["CC", "CFLAGS", "CXXFLAGS", "CUDAFLAGS", "LDFLAGS", "CMAKE_BUILD_TYPE"]
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip")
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


class Request:
    """Requests with one `key` share a build tree, and differ only in their files and `variant`."""

    name: str
    label: str
    variant = ""
    # It is to be shipped, and nobody is about to edit it.
    ahead_of_time = False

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


class Extension(Request):
    def __init__(
        self,
        name: str,
        *,
        sources: Sequence[str] = (),
        texts: Mapping[str, str] | None = None,
        include_dirs: Sequence[str] = (),
        definitions: Sequence[str] = (),
        cxx_flags: Sequence[str] = (),
        cuda_flags: Sequence[str] = (),
        link_flags: Sequence[str] = (),
        with_cuda: bool = False,
        program: bool = False,
        functions: Mapping[str, Sequence[str]] | None = None,
        commands: Sequence[str] = (),
        architectures: Sequence[str] = (),
    ) -> None:
        check_name(name)
        self.name = self.label = name
        self.sources = list(dict.fromkeys(os.path.abspath(path) for path in sources))
        self.texts = dict(texts or {})
        if not self.sources and not self.texts:
            raise ValueError(f"{name} has no sources")
        for path in self.sources:
            if not os.path.isfile(path):
                raise FileNotFoundError(f"{name}: the source file {path} does not exist")
        self.variant = digest(self.texts)
        self.include_dirs = [os.path.abspath(path.strip()) for path in include_dirs]
        self.definitions = list(definitions)
        self.cxx_flags, self.cuda_flags = flags.split(cxx_flags), flags.split(cuda_flags)
        self.link_flags = flags.for_linker(link_flags)
        self.has_kernels = any(
            n.endswith((".cu", ".cuh", ".hip")) for n in [*self.sources, *self.texts]
        )
        self.with_cuda, self.program = with_cuda, program
        self.functions = {library: as_list(names) for library, names in (functions or {}).items()}
        for function in (name for names in self.functions.values() for name in names):
            check_name(function)
        self.commands, self.architectures = list(commands), list(architectures)

    def edits(self) -> list[int]:
        return [os.stat(path).st_mtime_ns for path in self.sources]

    def facts(self) -> list[object]:
        return [{**vars(self), "texts": list(self.texts), "variant": ""}]


class Project(Request):
    def __init__(self, directory: str, options: Sequence[str], name: str) -> None:
        if not os.path.isfile(os.path.join(directory, "CMakeLists.txt")):
            raise FileNotFoundError(f"{directory} holds no CMakeLists.txt")
        self.directory, self.options, self.name = directory, list(options), name
        self.label = re.sub(r"\W", "_", os.path.basename(directory), flags=re.ASCII)
        # A glob may pick up a new source anywhere.
        self.variant = digest(source_names(directory))

    def facts(self) -> list[object]:
        variables = [os.environ.get(name) for name in PROJECT_VARIABLES]
        return [self.directory, self.options, variables]
