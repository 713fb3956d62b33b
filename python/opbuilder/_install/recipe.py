"""What is particular to building one package. A recipe is data, in a file named for its package."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from .._runtime.requirements import normal

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

OURS = Path(__file__).with_name("recipes")
#: Variables that name a program, code to load, or a place to download from.
NO_SWITCH = re.compile(
    r"(?i)(LD_|PYTHON|PIP_|UV_|GIT_|_?OPBUILDER|BASH|DIST_|CMAKE_|SKBUILD_|CUDA(CXX|HOST|_HOME)).*"
    r"|.*(PATH|PROXY|FLAGS|_URL|LAUNCHER|SHARED)|CC|CXX|CPP|LD|AR|ENV|SHELL|HOME|PYTORCH_NVCC"
)
LIMITED = ("versions", "torch", "cuda", "python")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is no valid TOML in UTF-8: {error}") from None


class Limit(NamedTuple):
    """Versions that cannot be built together."""

    versions: dict[str, SpecifierSet]
    reason: str
    works_with: str


class Recipe(NamedTuple):
    #: Those that must exist.
    modules: list[str]
    environment: dict[str, str]
    memory_gb: float
    cannot_build: list[Limit]

    def switches(self, gpus: list[str], jobs: int) -> dict[str, str]:
        values = {"{architectures}": ";".join(gpus), "{jobs}": str(jobs)}
        pattern = "|".join(map(re.escape, values))
        return {
            name: re.sub(pattern, lambda match: values[match[0]], text)
            for name, text in self.environment.items()
        }

    def refusal(self, here: dict[str, str | None]) -> str:
        """`here` has a version, or None, for each of LIMITED."""
        for limit in self.cannot_build:
            versions = [(here[key], allowed) for key, allowed in limit.versions.items()]
            if all(v and allowed.contains(v, prereleases=True) for v, allowed in versions):
                return f"{limit.reason}\nFix: use {limit.works_with}"
        return ""


def _checked(table: object, kinds: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError("each cannot_build must be a table")
    for key, value in table.items():
        if key not in kinds:
            raise ValueError(f"it has the unknown key {key!r}. The keys are {', '.join(kinds)}")
        if not isinstance(value, kinds[key]):
            raise ValueError(f"{key} has a value of the wrong type")
    return table


def _limit(table: object) -> Limit:
    fields = _checked(table, dict.fromkeys((*LIMITED, "reason", "works_with"), str))
    if not {"reason", "works_with"} <= fields.keys():
        raise ValueError("each cannot_build needs a reason and works_with")
    versions = {key: SpecifierSet(fields[key]) for key in LIMITED if key in fields}
    return Limit(versions, fields["reason"], fields["works_with"])


def _parse(table: dict[str, Any]) -> Recipe:
    kinds = {"modules": list, "environment": dict, "memory_gb": int | float, "cannot_build": list}
    fields = _checked(table, {**kinds, "cuda_only": bool})
    recipe = Recipe(
        fields.get("modules", []),
        fields.get("environment", {}),
        fields.get("memory_gb", 0),
        [_limit(limit) for limit in fields.get("cannot_build", [])],
    )
    if not 0 <= recipe.memory_gb < 10_000:
        raise ValueError("memory_gb must be a positive number")
    if not all(isinstance(text, str) for text in (*recipe.modules, *recipe.environment.values())):
        raise ValueError("each module, and each value of environment, must be in quotes")
    for name in recipe.environment:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or NO_SWITCH.fullmatch(name):
            raise ValueError(f"a recipe may set only a package's own switches, and not {name}")
    return recipe


def _folders() -> list[Path]:
    named = [
        Path(name) for name in os.environ.get("OPBUILDER_RECIPES", "").split(os.pathsep) if name
    ]
    for folder in named:
        if not folder.is_dir():
            raise ValueError(f"OPBUILDER_RECIPES names {folder}, which is no folder")
    config = os.environ.get("XDG_CONFIG_HOME", "")
    own = Path(config if os.path.isabs(config) else Path.home() / ".config", "opbuilder", "recipes")
    return [*named, own, OURS]


def find(name: str, with_cuda: bool) -> Recipe:
    """The first recipe for a package, or an empty one."""
    for folder in _folders():
        for path in sorted(folder.glob("*.[tT][oO][mM][lL]")):
            if normal(path.stem) == normal(name):
                table = read_toml(path)
                try:
                    recipe = _parse(table)
                except ValueError as error:
                    raise ValueError(f"the recipe {path} is not valid: {error}") from None
                return recipe if with_cuda or not table.get("cuda_only") else _parse({})
    return _parse({})


def requirement_name(text: str) -> str:
    """Or "" for a path, an address, or an option of pip's."""
    try:
        return normal(Requirement(text).name)
    except ValueError:
        return ""
