"""Describe what lies outside an isolated build: who started it, and for which torch.

Usage: isolation OUTPUT ISOLATED_FOLDER SOURCE_FOLDER

Writes one JSON object, whose lists are the words of commands. It reports facts and decides nothing.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import runpy
import subprocess
import sys
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from . import MAIN
from .frontend import Frontend, ancestors, identify, uv_environment
from .probe import package_folders, read
from .requirements import holds, installed, normal, satisfies


def settings_of(project: Path) -> dict[str, Any]:
    """Python 3.10 has no TOML parser, but there a build back end brings one."""
    for name in ("tomllib", "tomli"):
        with suppress(ImportError, ValueError):
            return dict(importlib.import_module(name).loads(read(project / "pyproject.toml")))
    return {}


def name_of(requirement: str) -> str:
    return normal(re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0])


def fields(metadata: Path, name: str) -> list[str]:
    return re.findall(rf"(?mi)^{name}: *(.*)", read(metadata).partition("\n\n")[0])


def applies(requirement: str, extra: str = "") -> bool:
    return holds(requirement.partition(";")[2], extra)


def build_requirements(settings: dict[str, Any]) -> list[str]:
    """Those that the project lists, and those that its back end has asked for since."""
    listed = [r for r in settings.get("build-system", {}).get("requires", []) if applies(r)]
    infos = installed(package_folders())
    needs = {name: fields(info / "METADATA", "Requires-Dist") for name, info in infos.items()}
    asked = [*listed, *(r for found in needs.values() for r in found if applies(r))]
    for requirement in list(asked):
        if "[" in requirement:
            asked += [r for r in needs.get(name_of(requirement), []) if applies(r, "*")]
    return listed + sorted(infos.keys() - {*map(name_of, asked), "pip"})


def torch_in(python: str, env: dict[str, str]) -> dict[str, str]:
    """Found as that interpreter would find it, but not imported."""
    command = [python, "-B", MAIN, "locate", "torch.version"]
    facts: dict[str, Any] = {}
    with suppress(OSError, IndexError, ValueError, KeyError, SyntaxError):
        lines = subprocess.run(command, env=env, capture_output=True).stdout.splitlines()
        where = json.loads(lines[-1])
        if info := installed([Path(folder) for folder in where["path"]]).get("torch"):
            facts = {"__version__": info.stem.partition("-")[2]}
        facts = runpy.run_path(where["file"])
    return {name.strip("_"): str(facts.get(name) or "") for name in ("__version__", "cuda", "hip")}


def replaces(version: str, wanted: list[str], words: list[str]) -> bool:
    """Whether the command, which asks for these torches, puts another in place of `version`."""
    builds = [r[r.index("+") :] for r in wanted if "==" in r and "+" in r]
    fits = all(satisfies(version, r) for r in wanted) and all(map(version.endswith, builds))
    # pip upgrades only what it is told to.
    upgrades = {"-U", "--upgrade"} & {*words} and {*wanted, "uv"} & {*map(os.path.basename, words)}
    newest = installed(package_folders()).get("torch")
    if upgrades and newest and satisfies(newest.stem.partition("-")[2], f">{version}"):
        return True
    return not fits or bool({"--force-reinstall", "--reinstall", "--ignore-installed"} & {*words})


def outside(folder: str) -> dict[str, str]:
    """Our own variables, less what leads into the isolated environment."""
    return {
        name: os.pathsep.join(e for e in value.split(os.pathsep) if folder not in e)
        for name, value in os.environ.items()
        if name != "PYTHONNOUSERSITE"
    }


def hide_passwords(words: list[str]) -> list[str]:
    """Also tokens. The @ before a repository's branch, and git@host, are no secrets."""
    patterns = r"((?:^|=|://)[^/@:=]*:)[^/]*(?=@)", r"(https?://)[^/@:]+(?=@)", r"(://.*\?)[^#]+"
    for pattern in patterns:
        words = [re.sub(pattern, r"\1****", word) for word in words]
    return words


def describe(isolated: str, source: Path) -> dict[str, Any]:
    chain = list(ancestors())
    inside = list(takewhile(lambda process: isolated in process.env.get("PATH", ""), chain))
    chain = chain[len(inside) :] if inside else []
    # A back end runs in the project's folder.
    folders = [*(Path(process.folder) for process in inside[-1:]), source, *source.parents]
    project = next((f for f in folders if (f / "pyproject.toml").exists()), folders[0])
    settings = settings_of(project)
    metadata = settings.get("project", {})
    name = next(iter(fields(project / "PKG-INFO", "Name")), metadata.get("name", ""))

    frontend = identify(chain, name) if chain else None
    env, words = (chain[0].env, chain[0].words) if frontend else (outside(isolated), [])
    if not frontend:
        python = "" if isolated in sys.prefix else sys.executable
        if not python and not chain and (uv := os.environ.get("UV")):
            python = uv_environment(uv, [], str(project), env)
        frontend = Frontend(python, True, [], [], "")
    torch = torch_in(frontend.python, env)

    needs = fields(project / "PKG-INFO", "Requires-Dist") or metadata.get("dependencies", [])
    needs = [*words, *(() if "--no-deps" in words else needs)]
    wanted = [r.partition(";")[0].strip() for r in needs if name_of(r) == "torch" and applies(r)]
    stays = bool(torch["version"]) and not (wanted and replaces(torch["version"], wanted, words))
    requires = build_requirements(settings)
    requires = [r for r in requires if name_of(r) != "torch"] if stays else [*requires, *wanted]
    if not stays and "torch" not in map(name_of, requires):
        requires.append("torch")

    # The folder that a source package was unpacked into is about to be deleted.
    release = fields(project / "PKG-INFO", "Version")
    choices = [read(project / "pyproject.toml"), *words, *map("=".join, os.environ.items())]
    tools = [str(folder) for folder in package_folders() if folder.name.endswith("-packages")]
    own_path = [*filter(None, [env.get("PYTHONPATH")])]
    return {
        "python": frontend.python.replace(os.sep, "/"),
        "in_back_end": any(re.search("build_(wheel|editable)", str(p.words)) for p in inside),
        "installs": frontend.installs,
        "folder": frontend.folder,
        "install": hide_passwords(frontend.install),
        "command": hide_passwords(frontend.command),
        "requires": hide_passwords(list(dict.fromkeys(requires))),
        "source": f"{name}=={release[0]}" if release else project.as_posix(),
        "rebuilds": any(
            re.search(r"(?im)^[^#\n]*rebuild[\"']? *= *[\"']?(?!false|off|no|0)\w", text)
            for text in choices
        ),
        "torch_stays": stays,
        "wanted": wanted or ["torch"],
        "pythonpath": os.pathsep.join(own_path),
        "pythonpath_with_tools": os.pathsep.join([*own_path, *tools]),
        "no_user_site": env.get("PYTHONNOUSERSITE", ""),
        **{f"torch_{field}": value for field, value in torch.items()},
    }


if __name__ == "__main__":
    report = describe(os.path.basename(sys.argv[2]), Path(sys.argv[3]))
    Path(sys.argv[1]).write_text(json.dumps(report), encoding="utf-8")
