"""Tells a project that has quietly left out its CUDA code from one that has none to build."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

#: CUDA sources in these are not part of what a project installs.
ASIDE = re.compile(
    r"(?i)\..*|(test|example|sample|benchmark|tutorial|demo|doc)s?|bench|build"
    r"|(third|3rd)[-_]?party|extern(al)?|vendor(ed)?|site-packages|node_modules"
)
COMPILES_ON_FIRST_USE = re.compile(rb"(?i)cpp_extension|nvrtc|nvcc|cupy|opbuilder")
FIX = (
    "look in its build's output and its setup.py for the switch or the package that it wants. "
    "FORCE_CUDA=0 accepts a build for the CPU alone"
)


def find(project: str | Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(project):
        folders[:] = sorted(folder for folder in folders if not ASIDE.fullmatch(folder))
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".cu"))


def left_out(project: str | Path, built: Iterable[Path]) -> str:
    """Says so, if the files of the `built` package hold nothing of the project's CUDA sources."""
    files, source = [file for file in built if file.is_file()], next(find(project), None)
    binaries = (file for file in files if re.search(r"\.so(\.\d+)*$", file.name))
    if not source or any(b".nv_fatbin\0" in file.read_bytes() for file in binaries):
        return ""
    suffixes = {file.suffix for file in files}
    scripts = (file for file in files if file.suffix == ".py")
    if suffixes & {".cubin", ".fatbin", ".ptx"} or (
        ".cu" in suffixes and any(COMPILES_ON_FIRST_USE.search(f.read_bytes()) for f in scripts)
    ):
        return ""
    example = source.relative_to(project)
    return f"the project has CUDA sources, such as {example}, and built none of them."
