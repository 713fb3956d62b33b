"""All that a wheel depends on in its source folder, and in the variables that its build names."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

#: What tools leave in a project.
LEFT_BEHIND = re.compile(r"\.git|\.hg|__pycache__|\.eggs|.*\.egg-info|\.\w+_cache|\.tox|\.nox")
BUILD_FILE = re.compile(r".*\.(py|toml|cfg|cmake|sh|mk|build)|CMakeLists\.txt|[Mm]akefile")
#: Tools read these, whatever the project does.
READ_BY_TOOLS = re.compile(
    r"\w*(C|CXX|CPP|LD|CUDA|NVCC\w*|APPEND_|PREPEND_)FLAGS|(CMAKE|SKBUILD|SETUPTOOLS|OPBUILDER_SKIP)_\w+"
    r"|C(PLUS)?_INCLUDE_PATH|CPATH|LIBRARY_PATH|LD_RUN_PATH|FORCE_CUDA|DIST_EXTRA_CONFIG|CC|CXX"
    r"|OPBUILDER_SANITIZE"
)
#: These differ between two shells, and change no wheel.
OF_THE_SHELL = re.compile(
    r"_|(OLD)?PWD|\w*PATH|HOME|USER|TERM|SHELL|SHLVL|LANG|TMPDIR|VIRTUAL_ENV\w*|CONDA_\w+|MAX_JOBS"
    r"|CUDA_HOME|CUDA_VISIBLE_DEVICES|TORCH_CUDA_ARCH_LIST|PIP_\w+|PYTEST_\w+"
)


def of_path(path: Path) -> str:
    """Of a file's bytes or a folder's names, or "" if there is neither."""
    digest = hashlib.sha256()
    try:
        if path.is_dir():
            return hashlib.sha256(repr(sorted(os.listdir(path))).encode()).hexdigest()
        if not path.is_file():
            return ""
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    except OSError:
        return ""
    return digest.hexdigest()


def is_skipped(folder: Path, source: Path) -> bool:
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    is_output = folder.parent == source and folder.name in ("build", "dist")
    return is_environment or is_output or bool(LEFT_BEHIND.fullmatch(folder.name))


def _files(source: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(source, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not is_skipped(Path(parent, name), source)
            and os.path.realpath(os.path.join(parent, name)) not in seen
        )
        yield from (Path(parent, name) for name in sorted(names) if name != ".git")


def _is_named(variable: str, text: bytes) -> bool:
    """Also by its start, as in f"DS_BUILD_{op}"."""
    starts = [variable[: at + 1] for at, letter in enumerate(variable) if letter == "_" and at]
    pattern = "|".join(
        [rf"{re.escape(variable)}\b", *(rf"{re.escape(s)}[{{'\"%$]" for s in starts)]
    )
    first = os.fsencode(starts[0] if starts else variable)
    return first in text and bool(re.search(os.fsencode(rf"\b(?:{pattern})"), text))


def of_source(source: Path, variables: Mapping[str, str]) -> str:
    digest, build_files = hashlib.sha256(), []
    for file in _files(source):
        digest.update(os.fsencode(f"{file.relative_to(source)}\0{of_path(file)}\0"))
        if BUILD_FILE.fullmatch(file.name) and file.is_file():
            build_files.append(file.read_bytes())
    if (source / ".git").exists() and shutil.which("git"):
        # Its version may come from there.
        command = ["git", "-C", str(source), "describe", "--tags", "--always", "--long"]
        digest.update(subprocess.run(command, capture_output=True).stdout)
    text = b"\n".join(build_files)
    for name, value in sorted(variables.items()):
        is_switch = not OF_THE_SHELL.fullmatch(name) and _is_named(name, text)
        if is_switch or READ_BY_TOOLS.fullmatch(name):
            digest.update(os.fsencode(f"{name}={value}\0"))
    return digest.hexdigest()
