"""Has CMake look at an environment, and reads its record."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

from .. import _ROOT, _settings
from .._errors import BuildError
from .._jit import tools

SCRIPTS = Path(_ROOT, "cmake", "detail", "scripts")

Record = dict[str, Any]


def _interpreter(given: str | None) -> str:
    if given is None:
        return sys.executable
    if not given or ";" in given or given.count("[") != given.count("]"):
        raise ValueError(
            f"--python {given!r} is no path that CMake can use: it takes no ; or lone bracket"
        )
    if os.sep not in given and (found := shutil.which(given)):
        given = found
    elif os.path.isdir(given):
        given = os.path.join(given, "bin", "python")
    # Not its real path, which would leave a venv.
    return os.path.abspath(given)


def take(python: str | None, scope: Literal["all", "torch", "toolkit"]) -> Record:
    """`python` is an interpreter or an environment's folder. The default is this interpreter."""
    env = dict(os.environ)
    if env.get("OPBUILDER_CACHE_DIR"):
        env["OPBUILDER_CACHE_DIR"] = str(_settings.cache_root())
    # CMake runs the interpreter in another folder.
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):
        if entries := env.get(name):
            paths = entries.split(os.pathsep)
            env[name] = os.pathsep.join(p and os.path.join(os.getcwd(), p) for p in paths)
    options = [f"-DSCOPE={scope}", f"-DPython3_EXECUTABLE={_interpreter(python)}"]
    command = [tools.find("cmake"), *options, "-P", str(SCRIPTS / "survey.cmake")]
    progress = tools.Progress("a new environment", False)
    progress.step = "importing torch and trying compilers"
    watched = progress if sys.stderr.isatty() else contextlib.nullcontext()
    with tempfile.TemporaryDirectory() as folder, watched:
        command.insert(1, f"-DOUTPUT={folder}")
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            reason = " ".join(done.stderr.decode(errors="replace").split())[-600:]
            raise BuildError(f"{command[0]} could not look at the environment: {reason}")
        text = Path(folder, "opbuilder-environment.json").read_text("utf-8", "replace")
    record: Record = json.loads(text)
    if scope != "all" and not record["python"]["executable"]:
        (tried,) = record["python"]["candidates"]
        raise ValueError(f"{tried['path']} {tried['rejected']}")
    return record
