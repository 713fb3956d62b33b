"""What installed packages require. A build may not rely on `packaging` being there."""

from __future__ import annotations

import ast
import operator
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "~=": operator.ge,
}


class Requirement(NamedTuple):
    name: str
    extras: list[str]
    versions: str


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def installed(folders: list[Path]) -> dict[str, Path]:
    """The metadata folder of each package. As on sys.path, the first wins."""
    infos = [info for folder in folders for info in sorted(folder.glob("*.dist-info"))]
    return {normal(info.stem.partition("-")[0]): info for info in reversed(infos)}


def numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version.partition("+")[0])]


def satisfies(version: str, versions: str) -> bool:
    """For the plain numbered versions that NVIDIA's wheels have."""
    for sign, text in re.findall(r"([=!~]=|[<>]=?)=?\s*([^,\s)]+)", versions):
        wanted = numbers(text)
        have = numbers(version) + [0] * len(wanted)
        if sign == "~=" and have[: len(wanted) - 1] != wanted[:-1]:
            return False
        if text.endswith("*"):
            have = have[: len(wanted)]
        wanted += [0] * (len(have) - len(wanted))
        if not COMPARISONS[sign](have, wanted):
            return False
    return True


def holds(marker: str, extra: str) -> bool:
    """Evaluates a marker's comparisons, and takes any other test as true. "*" is every extra."""
    values = {
        "extra": extra,
        "os_name": os.name,
        "platform_machine": platform.machine(),
        "platform_system": platform.system(),
        "sys_platform": sys.platform,
    }
    versions = {
        "python_version": ".".join(platform.python_version_tuple()[:2]),
        "python_full_version": platform.python_version(),
    }

    def evaluate(node: ast.expr) -> bool:
        match node:
            case ast.BoolOp(op, parts):
                results = map(evaluate, parts)
                return all(results) if isinstance(op, ast.And) else any(results)
            case ast.Compare(ast.Name(name), [op], [ast.Constant(str(text))]):
                if name in versions:
                    return satisfies(
                        versions[name], ast.unparse(node)[len(name) :].replace("'", "")
                    )
                if values.get(name, "*") != "*" and isinstance(op, ast.Eq | ast.NotEq):
                    return (values[name] == text) == isinstance(op, ast.Eq)
        return True

    try:
        return evaluate(ast.parse(marker.strip() or "True", mode="eval").body)
    except (SyntaxError, ValueError):
        return True


def requirements(info: Path, extra: str = "") -> Iterator[Requirement]:
    """The requirements on NVIDIA's packages."""
    try:
        header = (info / "METADATA").read_text("utf-8", "replace").partition("\n\n")[0]
    except OSError:
        return
    pattern = r"(?mi)^Requires-Dist: *((?:nvidia|cuda)[\w.-]*) *(?:\[(.*?)\])?([^;\n]*);?(.*)"
    for name, extras, versions, marker in re.findall(pattern, header):
        if holds(marker, extra):
            yield Requirement(normal(name), re.findall(r"[\w-]+", extras), versions.strip(" ()"))


def closure(packages: dict[str, Path], root: str, extra: str = "") -> dict[str, str]:
    """NVIDIA's packages that `root` needs, directly or not, each with the versions that will do."""
    wanted: dict[str, list[str]] = {}
    queue = [(root, extra)]
    for name, asked in queue:
        for needed in requirements(packages[name], asked) if name in packages else ():
            wanted.setdefault(needed.name, []).append(needed.versions)
            more = [(needed.name, item) for item in ("", *needed.extras)]
            queue += [item for item in more if item not in queue]
    return {name: ",".join(filter(None, dict.fromkeys(specs))) for name, specs in wanted.items()}
