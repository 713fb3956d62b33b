"""Loads native modules, each in a process of its own, after torch or before it.

Usage: proof JSON, as errors() writes it. Prints a JSON list with the error of each module, or "".
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from . import MAIN
from .verify import stand_in_for_driver


class Module(NamedTuple):
    file: str
    #: What it is imported as, or "" to load it only as a library.
    name: str


class Request(NamedTuple):
    python: str
    driver_stub: str
    seconds: int
    #: What a sanitizer needs in the environment.
    variables: tuple[tuple[str, str], ...] = ()


def errors(
    request: Request,
    modules: Sequence[Module],
    before_torch: bool = False,
    environment: Mapping[str, str] | None = None,
) -> list[str]:
    command = [request.python, "-B", MAIN, "proof", json.dumps([request, modules, before_torch])]
    environment = {**(environment or os.environ), **dict(request.variables)}
    # A file, since a process that a module starts would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        subprocess.call(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, cwd="/"
        )
        log.seek(0)
        last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
    try:
        return list(json.loads(last))
    except ValueError:
        raise OSError(f"{request.python} could not import torch: {last}") from None


def _load(module: Module, stub: str) -> None:
    with open(module.file, "rb") as file:
        data = file.read()
    if stub and b"libcuda.so.1\0" in data:
        stand_in_for_driver(stub)
    ctypes.CDLL(module.file)
    if module.name and f"\0PyInit_{module.name.rpartition('.')[2]}\0".encode() in data:
        # Not through its package, which may need a GPU or packages that were left out.
        spec = importlib.util.spec_from_file_location(module.name, module.file)
        assert spec and spec.loader
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


def _load_with_package(module: Module, stub: str) -> None:
    """A package may load what its module needs."""
    if package := module.name.rpartition(".")[0]:
        importlib.import_module(package)
    if module.name not in sys.modules:
        _load(module, stub)


def _in_child(request: Request, module: Module, with_package: bool) -> str:
    if sys.platform == "win32":
        raise NotImplementedError
    with tempfile.TemporaryFile() as verdict:
        if not (child := os.fork()):
            try:
                signal.alarm(request.seconds)
                (_load_with_package if with_package else _load)(module, request.driver_stub)
                importlib.import_module("torch")
                os.write(verdict.fileno(), b"\n")
            except BaseException as error:
                os.write(verdict.fileno(), os.fsencode(str(error) or repr(error)))
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        verdict.seek(0)
        text = os.fsdecode(verdict.read())
    if status == -signal.SIGALRM:
        return f"it had not loaded after {request.seconds} s"
    if status < 0:
        return f"it crashes as it loads ({signal.strsignal(-status)})"
    return text.strip() if text else f"it ends the process as it loads (exit status {status})"


def main() -> None:
    fields, modules, before_torch = json.loads(sys.argv[1])
    request, found = Request(*fields), []
    if not before_torch:
        importlib.import_module("torch")
    for module in (Module(*fields) for fields in modules):
        error = _in_child(request, module, False)
        if error and "." in module.name and not _in_child(request, module, True):
            error = ""
        found.append(error.removeprefix(f"{module.file}: "))
    print("\n" + json.dumps(found), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
