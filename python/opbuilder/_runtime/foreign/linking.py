"""Links one extension so that it imports before torch too, and sees that it loads."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from .. import proof
from ..command import Command
from .plan import PROJECT, Plan

#: The folder that setuptools makes a wheel or an editable install from.
BUILD_LIB = re.compile(r"lib\.\w+-.*|.*\.build-lib")
LIBRARY = re.compile(r"-l(.+)|.*/lib([^/]+)\.so[.\d]*")


def is_extension(command: Command) -> bool:
    links_torch = r"-l(c10|torch\w*)|.*/lib(c10|torch\w*)\.so"
    is_library = command.links_library and bool(command.output)
    return is_library and any(re.fullmatch(links_torch, word) for word in command.words)


def _rpath(plan: Plan, command: Command) -> list[str]:
    """From where it will be installed, so that its wheel serves any environment."""
    output = Path(os.path.abspath(command.output))
    names = [match[1] or match[2] for word in command.words if (match := LIBRARY.fullmatch(word))]
    needed = [plan.library_dirs[name] for name in names if name in plan.library_dirs]
    roots = [folder for folder in output.parents if BUILD_LIB.fullmatch(folder.name)]
    depths = [len(output.relative_to(roots[0]).parts) - 1] if roots else range(3)
    folders = [
        folder if os.path.isabs(folder) else f"$ORIGIN/{'../' * depth}{folder}"
        for depth in depths
        for folder in needed
    ]
    if not plan.makes_wheel:
        # It may stay where it is.
        folders += [os.path.join(plan.site_packages, folder) for folder in needed]
    return list(dict.fromkeys(folders))


def with_rpath(plan: Plan, command: Command) -> list[str]:
    flags = [
        word
        for folder in _rpath(plan, command)
        for word in ("-Xlinker", "-rpath", "-Xlinker", folder)
        if ":" not in folder and not command.is_nvcc
    ]
    at = next(at for at, word in enumerate(command.words) if word in ("-shared", "--shared"))
    return [*command.words[:at], *flags, *command.words[at:]]


def _own_library_dirs(command: Command) -> list[str]:
    """Of libraries that the package may ship, or load before its module."""
    folders = [word[2:] for word in command.words if word.startswith("-L")]
    folders += [os.path.dirname(w) for w in command.words if re.fullmatch(r"[^-].*\.so[.\d]*", w)]
    homes = os.getcwd(), os.environ.get(PROJECT, os.getcwd()), sys.prefix
    moves = any("$ORIGIN" in word for word in command.words)
    paths = [Path(os.path.abspath(folder)) for folder in folders]
    own = [path for path in paths if moves or any(map(path.is_relative_to, homes))]
    return [str(path) for path in own if path.name != "stubs"]


def _refusal(plan: Plan, command: Command, output: Path) -> str:
    is_module = b"\0PyInit_" in output.read_bytes()
    is_shipped = any(BUILD_LIB.fullmatch(folder.name) for folder in output.parents)
    if not plan.verify_seconds or not (is_module or is_shipped):
        return ""
    request = proof.Request(plan.python, plan.driver_stub, plan.verify_seconds)
    module = proof.Module(str(output), "")
    (error,) = proof.errors(request, [module])
    if error and (folders := _own_library_dirs(command)):
        folders += filter(None, [os.environ.get("LD_LIBRARY_PATH")])
        environment = {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(folders)}
        (error,) = proof.errors(request, [module], environment=environment)
    return error


def check(plan: Plan, command: Command) -> int:
    """After the link. Returns its exit status."""
    output = Path(os.path.abspath(command.output))
    if plan.makes_wheel:
        return 0
    # The command looks at it later, when pip has deleted its folder.
    copy = shutil.copy(output, tempfile.mkdtemp(dir=plan.folder))
    error = _refusal(plan, command, output)
    plan.report("extension", file=str(output), copy=copy, error=error)
    if error:
        print(f"OpBuilder: error: {output.name} does not load: {error}", file=sys.stderr)
        output.unlink()
    return 1 if error else 0
