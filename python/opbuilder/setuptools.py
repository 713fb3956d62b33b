"""For a setup.py: import BuildExtension from here, in place of torch.utils.cpp_extension.

Importing it activates our choices, since CUDAExtension() reads them before any command runs.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from torch.utils import cpp_extension
from torch.utils.cpp_extension import CppExtension, CUDAExtension

from ._errors import BuildError
from ._jit.generate import write_if_changed
from ._jit.request import digest
from ._run import activation, variables

__all__ = ["CUDA_HOME", "BuildExtension", "CUDAExtension", "CppExtension"]

_earlier_home = cpp_extension.CUDA_HOME
_choices: variables.Choices | BuildError
try:
    _choices = variables.choose(sys.executable)
    activation.apply(_choices)
except BuildError as error:
    # A source package or its metadata needs no compiler.
    _choices = error

CUDA_HOME: str | None = cpp_extension.CUDA_HOME


def _moved(folder: str) -> str:
    """For an extension that was declared before this module was imported."""
    parent, name = os.path.split(folder)
    if CUDA_HOME and parent == _earlier_home and name in ("include", "lib", "lib64"):
        return os.path.join(CUDA_HOME, name)
    return folder


def _file_for(source: str, folder: str, suffix: str) -> str:
    """Setuptools would give one name to the objects of k.cpp, k.cc and k.cu."""
    return os.path.join(folder, f"{Path(source).stem}-{digest(os.path.relpath(source))}{suffix}")


def _object_filenames(
    source_filenames: Iterable[str], strip_dir: bool = False, output_dir: str = ""
) -> list[str]:
    return [_file_for(source, output_dir or "", ".o") for source in source_filenames]


class BuildExtension(cpp_extension.BuildExtension):  # type: ignore[misc]
    """Torch's, with the toolkit and the compilers that OpBuilder chooses."""

    def build_extensions(self) -> None:
        if isinstance(_choices, BuildError):
            raise SystemExit(f"OpBuilder: {_choices}")
        sources = [os.fspath(path) for extension in self.extensions for path in extension.sources]
        if _choices.no_cuda and any(path.endswith((".cu", ".cuh")) for path in sources):
            raise SystemExit(f"OpBuilder: {_choices.no_cuda}")
        variables.report(_choices._replace(no_cuda=""))
        for extension in self.extensions:
            extension.include_dirs = [_moved(os.fspath(d)) for d in extension.include_dirs]
            extension.library_dirs = [_moved(os.fspath(d)) for d in extension.library_dirs]
        self.compiler.object_filenames = _object_filenames
        super().build_extensions()

    def swig_sources(self, sources: list[str], extension: Any) -> list[str]:
        """Setuptools' last step before it compiles. Takes the sources as `load` does."""
        result = []
        for source in map(os.fspath, super().swig_sources(sources, extension)):
            suffix = Path(source).suffix
            if suffix in (".h", ".hpp"):
                continue
            if suffix == ".cuh" or suffix not in (*self.compiler.src_extensions, ".s", ".S"):
                # The compilers go by the suffix.
                text = f'#include "{os.path.abspath(source)}"\n'
                source = _file_for(source, self.build_temp, ".cu" if suffix == ".cuh" else ".cpp")
                os.makedirs(self.build_temp, exist_ok=True)
                write_if_changed(Path(source), text)
            result.append(source)
        return list({os.path.abspath(source): source for source in result}.values())
