"""The first real error in a build's output, with its cause and its fix."""

from __future__ import annotations

import configparser
import re
import shlex
from pathlib import Path

from .._cmake import Record
from .._runtime.failures import Cause

MOST_LINES = 6
NO_SPACE = re.compile("No space left on device|Disk quota exceeded")
FULL_DISK = Cause("a disk is full.", "free some space, or set TMPDIR to a folder that has more")
#: In the order in which one causes the next.
ERRORS = [
    f".*({NO_SPACE.pattern}).*",
    r"OpBuilder: (?!warning).*(\n.+){0,8}?\nFix: .*",
    r"(?!ninja|collect2|clang\S*: error: linker|error: command)"
    r"\S.*: (fatal |catastrophic )?error( #[\w-]+)?: .*(\n .*){0,3}",
    r"(nvcc|ptxas|nvlink).* (fatal|error) *: .*",
    r".*(cannot find -l\S+|undefined reference to).*",
    r"CMake Error.*(\n+ .*){0,5}",
    r"[\w.]*(Error|Exception|NotFound)\b.*(\n[^\s].*){0,2}",
    r"(?i:error): .*",
]
#: A header or a library, and the packages of Debian and of conda-forge that have it.
SYSTEM_PACKAGES = {
    r"Python\.h": ("python3-dev", "python"),
    r"cblas\.h|-l(openblas|blas)": ("libopenblas-dev", "openblas"),
    r"Eigen/.*": ("libeigen3-dev", "eigen"),
    r"boost/.*": ("libboost-dev", "libboost-headers"),
    r"glm/.*": ("libglm-dev", "glm"),
    r"(google|sparsehash)/(dense|sparse)_hash.*": ("libsparsehash-dev", "sparsehash"),
    r"EGL/.*|-lEGL": ("libegl-dev", "libegl-devel"),
    r"GL/gl.*|-lGL": ("libgl-dev", "libgl-devel"),
    r"jpeglib\.h|-ljpeg": ("libjpeg-dev", "libjpeg-turbo"),
    r"png\.h|-lpng": ("libpng-dev", "libpng"),
    r"libaio\.h|-laio": ("libaio-dev", "libaio"),
    r"numa\.h|-lnuma": ("libnuma-dev", "libnuma"),
    r"metis\.h|-lmetis": ("libmetis-dev", "metis"),
    r"mpi\.h|-lmpi": ("libopenmpi-dev", "openmpi"),
    r"zlib\.h|-lz": ("zlib1g-dev", "zlib"),
}


def excerpt(output: str) -> str:
    for pattern in ERRORS:
        if found := re.search(f"(?m)^{pattern}", output):
            text = found[0]
            break
    else:
        text = "\n".join(output.strip().splitlines()[-MOST_LINES:])
    return "\n".join(line[:400] for line in text.splitlines() if line.strip())


def _empty_submodules(source: Path) -> list[str]:
    modules = configparser.ConfigParser(strict=False, interpolation=None)
    try:
        modules.read(source / ".gitmodules", "utf-8-sig")
    except (configparser.Error, UnicodeError):
        return []
    paths = [section["path"] for section in modules.values() if "path" in section]
    return [path for path in paths if not any((source / path).glob("*"))]


def _of_missing(name: str, record: Record) -> Cause:
    what = f"the library lib{name[2:]}" if name.startswith("-l") else f"the header {name}"
    conda_install = record["_private"]["conda"]
    fix = "install the development package that has it"
    if re.match(r"THC?/|ATen/|torch/|c10/", name):
        version = record["torch"]["version"]
        return Cause(f"torch {version} has no {name}.", "use a later release, or an older torch")
    for pattern, (debian, conda) in SYSTEM_PACKAGES.items():
        if re.fullmatch(pattern, name) and conda_install:
            fix = f"{conda_install} {conda}"
        elif re.fullmatch(pattern, name) and Path("/etc/debian_version").exists():
            fix = f"sudo apt-get install {debian}"
    return Cause(f"{what} is not on this machine.", fix)


def cause(error: str, source: Path, record: Record, out_of_memory: bool = False) -> Cause | None:
    """None where the error says all that is known."""
    if "\nFix: " in error:
        return None
    if NO_SPACE.search(error):
        return FULL_DISK
    if out_of_memory:
        fix = "free some memory, add swap, or build a wheel on a larger machine"
        return Cause("the compiler ran out of memory, even with one file at a time.", fix)
    is_missing = re.search(r"No such file|not found|cannot open|does not|missing", error)
    if is_missing and (empty := _empty_submodules(source)):
        update = f"git -C {shlex.quote(str(source))} submodule update --init --recursive"
        fix = update if (source / ".git").exists() else "install it from its git address"
        return Cause(f"its git submodule {empty[0]} is empty.", fix)
    if found := re.search(
        r"error: (\S+): No such file|'(\S+)' file not found|cannot find (-l[\w+.-]+)", error
    ):
        return _of_missing(next(filter(None, found.groups())), record)
    if found := re.search(r"ModuleNotFoundError: No module named '(\w+)", error):
        text = f"its build imports {found[1]}, and does not declare that."
        return Cause(text, f"install the package that has {found[1]}")
    return None
