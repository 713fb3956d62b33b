"""Has one of CMake's scripts look at an environment, and reads its record."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _settings, _tools
from ._errors import BuildError
from ._paths import ROOT
from ._progress import at_a_terminal

SCRIPTS = Path(ROOT, "cmake", "detail", "entry")

Record = dict[str, Any]


def cmake_path(option: str, given: str) -> str:
    if not given or ";" in given or given.count("[") != given.count("]"):
        raise ValueError(
            f"{option} {given!r} is no path that CMake can use: it takes no ; or unmatched [ ]"
        )
    # Not its real path, which would leave a venv.
    return os.path.abspath(given).replace(os.sep, "/")


def interpreter(given: str | None) -> str:
    """`given` is an interpreter or an environment's folder. The default is this interpreter."""
    if given is None:
        return sys.executable
    if given and os.sep not in given and (found := shutil.which(given)):
        given = found
    elif os.path.isdir(given):
        inside = [os.path.join(given, name) for name in ("python.exe", "Scripts/python.exe")]
        given = next(filter(os.path.exists, inside), os.path.join(given, "bin", "python"))
    return cmake_path("--python", given)


def interpreter_with_torch(given: str | None) -> str:
    """Where we were installed apart from torch, as by pipx, "" leaves the search to CMake."""
    return interpreter(given) if given is not None or importlib.util.find_spec("torch") else ""


def _environment(given: Mapping[str, str], python: str) -> dict[str, str]:
    env = dict(given)
    if env.get("OPBUILDER_CACHE_DIR"):
        env["OPBUILDER_CACHE_DIR"] = str(_settings.cache_root())
    # CMake runs the interpreter in another folder.
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):
        if entries := env.get(name):
            paths = entries.split(os.pathsep)
            env[name] = os.pathsep.join(p and os.path.join(os.getcwd(), p) for p in paths)
    if python == sys.executable and (torch := sys.modules.get("torch")) and torch.__file__:
        show_package(env, torch.__file__)
    return env


def show_package(env: dict[str, str], file: str) -> None:
    """Lets CMake see the package whose __init__ is `file`, even if only sys.path leads to it."""
    packages = str(Path(file).parents[1])
    known = [*site.getsitepackages(), *env.get("PYTHONPATH", "").split(os.pathsep)]
    if packages not in known and packages != site.getusersitepackages():
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [packages, env.get("PYTHONPATH")]))


def run_script(
    name: str,
    python: str,
    settings: Mapping[str, str] | None = None,
    environment: Mapping[str, str] = os.environ,
) -> Record:
    """What the script keeps out of the public record is under "_private"."""
    watched = at_a_terminal("examining this environment", "importing torch and trying compilers")
    with tempfile.TemporaryDirectory() as folder, watched:
        given = {
            "OUTPUT": Path(folder).as_posix(),
            "Python3_EXECUTABLE": python,
            **(settings or {}),
        }
        options = [f"-D{key}={value}" for key, value in given.items()]
        command = [_tools.find("cmake"), *options, "-P", str(SCRIPTS / f"{name}.cmake")]
        env = _environment(environment, python)
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, umask=0o022
        )
        if done.returncode:
            reason = " ".join(done.stderr.decode(errors="replace").split())[-600:]
            raise BuildError(f"{command[0]} could not look at the environment: {reason}")
        text = Path(folder, "opbuilder-environment.json").read_text("utf-8", "replace")
        record: Record = json.loads(text)
        if (private := Path(folder, "private.json")).exists():
            record["_private"] = json.loads(os.fsdecode(private.read_bytes()))
    return record


def raise_problem(record: Record) -> None:
    if problem := record["problem"]:
        raise BuildError(f"{problem['message']}\nFix: {problem['fix']}")
