"""Has CMake choose, and holds the environment variables that carry its choices."""

from __future__ import annotations

import contextlib
import getpass
import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import _cmake, _settings, _tools
from .._errors import BuildError
from .._progress import say
from .._runtime import cache, entries

#: What each variable was and what we made it, so that a nested call starts from the user's own.
REPLACED = "_OPBUILDER_REPLACED"


class Choices(NamedTuple):
    #: The variables to set.
    variables: dict[str, str]
    #: The whole environment with them.
    environment: dict[str, str]
    #: Why nvcc is not ready although torch has CUDA, or "".
    no_cuda: str
    record: _cmake.Record


def _users_own(environment: Mapping[str, str]) -> dict[str, str]:
    own = dict(environment)
    with contextlib.suppress(ValueError, TypeError, AttributeError):
        for name, (before, ours) in json.loads(own.pop(REPLACED, "{}")).items():
            if name == "PATH":
                # The user may have added to it since.
                added = set(ours.split(os.pathsep)) - set((before or "").split(os.pathsep))
                kept = [part for part in own.get(name, "").split(os.pathsep) if part not in added]
                own[name] = os.pathsep.join(kept)
            elif own.get(name) == ours and before is None:
                del own[name]
            elif own.get(name) == ours:
                own[name] = before
    return own


def _views() -> Path:
    """Setuptools and torch split a compiler's path at blanks, and hand it to a shell."""
    spare = Path(tempfile.gettempdir(), f"opbuilder-{getpass.getuser()}")
    for root in (_settings.cache_root(), spare):
        with contextlib.suppress(OSError):
            if re.fullmatch(r"[-\w./+@]+", str(root), re.ASCII):
                views = cache.make_folder(root / "views")
                if os.access(views, os.W_OK) and not cache.open_to_all(views):
                    return views
    raise BuildError(
        f"neither {_settings.cache_root()} nor {spare} can hold the compilers' wrappers.\n"
        "Fix: set OPBUILDER_CACHE_DIR to a folder of your own, with no blank or quote in its path"
    )


def _spare_tools() -> str:
    found = []
    for tool in ("cmake", "ninja"):
        with contextlib.suppress(BuildError):
            found.append(_tools.find(tool))
    return ";".join(found)


def choose(
    python: str | None,
    host_compiler: str | None = None,
    arch: Sequence[str] | None = None,
    defer_trials: bool = False,
) -> Choices:
    if os.name != "posix":
        raise BuildError("this needs a POSIX shell, so it does not work on Windows.")
    own = _users_own(os.environ)
    settings = {"VIEWS": str(_views()), "_OPBUILDER_SPARE_TOOLS": _spare_tools()}
    settings["_OPBUILDER_DEFER_TRIALS"] = str(defer_trials)
    if host_compiler is not None:
        path = shutil.which(host_compiler, path=own.get("PATH")) or host_compiler
        settings["HOST_COMPILER"] = _cmake.cmake_path("--host-compiler", path)
    if arch is not None:
        settings["ARCHITECTURES"] = ";".join(arch).strip() or ","
    with entries.choosing(_settings.cache_root()):
        record = _cmake.run_script("run", _cmake.interpreter_with_torch(python), settings, own)
        entries.keep_those_named(_settings.cache_root(), json.dumps(record))
    _cmake.raise_problem(record)

    variables = record["_private"]["variables"]
    variables[REPLACED] = json.dumps({name: [own.get(name), v] for name, v in variables.items()})
    return Choices(variables, {**own, **variables}, record["_private"]["no_cuda"] or "", record)


def report(choices: Choices) -> None:
    """Says what was chosen and what was passed over."""
    record = choices.record
    compiler = record["cxx_compiler"]
    name = compiler["id"].replace("GNU", "GCC")
    parts = [
        f"torch {record['torch']['version']}",
        f"{name} {compiler['version']} ({compiler['path']})",
    ]
    if "TORCH_CUDA_ARCH_LIST" in choices.variables:
        parts.append(f"CUDA {record['toolkit']['version']} ({record['toolkit']['root']})")
        parts.append(f"for GPU architecture {';'.join(record['_private']['architectures'])}")
    lines = [*record["notes"], ", ".join(parts)]
    if choices.no_cuda:
        lines.append(
            f"warning: CUDA code cannot be built (set FORCE_CUDA=0 if you need none): "
            f"{choices.no_cuda}"
        )
    elif record["_private"]["guessed"]:
        lines.append(
            "no GPU is visible, so this builds for all that torch supports. "
            "To save time, name yours with --arch or TORCH_CUDA_ARCH_LIST"
        )
    say(*lines)
