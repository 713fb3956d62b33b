"""Brings a finished build into this process."""

from __future__ import annotations

import ctypes
import importlib.machinery
import importlib.util
import os
import re
import shlex
import sys
import threading
from types import ModuleType
from typing import Any

from .._errors import BuildError
from .._shared import cpu, dlls
from .manifest import Build

_lock = threading.RLock()
_modules: dict[str, ModuleType] = {}
_paths: dict[str, str] = {}
_loads_by_name: dict[str, int] = {}
# What a process can hold only one of, and the content that it has.
_held: dict[str, str] = {}


def claims(build: Build) -> dict[str, str]:
    """What loading the build puts in a process that can hold only one of each, and its content."""
    binaries = {os.path.basename(module["binary"]) for module in build.facts["modules"]}
    found = dict.fromkeys(build.facts["registrations"], build.facts["folder"])
    for name, state in build.facts["files"].items():
        name = os.path.basename(name)
        if re.fullmatch(r"lib.*\.so[.\d]*|.*\.dll", name) and name not in binaries:
            found[name] = state[3]
    return found


def _open(path: str, name: str, wanted: dict[str, str], dll_dirs: list[str]) -> ctypes.CDLL:
    """Refuses where torch would abort the process, or the old code would silently stay in use."""
    for what, content in wanted.items():
        if _held.get(what, content) != content:
            raise BuildError(
                f"The build is ready, but this process has loaded another {what}, and cannot "
                "replace it.\nFix: restart Python"
            )
    if sys.platform == "win32":
        library = dlls.open_binary(name, path, dll_dirs)
    else:
        try:
            library = ctypes.CDLL(path, mode=sys.getdlopenflags())
        except OSError as error:
            hint = f"For the cause, run: opbuilder explain {shlex.quote(path)}"
            raise ImportError(f"{error}\n{hint}", name=name, path=path) from None
    _held.update(wanted)
    return library


def _choose(build: Build, name: str) -> dict[str, Any]:
    modules: list[dict[str, Any]] = build.facts["modules"]
    matches = [module for module in modules if name in ("", module["name"], module["target"])]
    if len(matches) != 1:
        names = ", ".join(module["name"] for module in modules) or "none"
        raise ValueError(f"name must be that of one of the project's extensions: {names}")
    return matches[0]


def _import(library: ctypes.CDLL, path: str, name: str) -> ModuleType:
    """The module in the file, or an empty one if the file only registers operators."""
    import torch

    leaf = name.rpartition(".")[2]
    if not hasattr(library, f"PyInit_{leaf}"):
        with open(path, "rb") as file:
            if other := re.search(rb"\0PyInit_(\w+)\0", file.read()):
                raise ImportError(
                    f"the sources define the module {other[1].decode()}, but it is named {leaf}.\n"
                    "Fix: write PYBIND11_MODULE(TORCH_EXTENSION_NAME, m)"
                )
        torch.ops.load_library(path)
        module = ModuleType(name)
        module.__file__ = path
        return module

    # pybind11 hands back the first module of a name, so an edited one needs a new name.
    count = _loads_by_name[name] = _loads_by_name.get(name, -1) + 1
    if count:
        name = f"{name}_v{count}.{leaf}"
    loader = importlib.machinery.ExtensionFileLoader(name, path)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def load_binary(
    path: str,
    identity: str,
    name: str,
    wanted: dict[str, str],
    as_module: bool,
    dll_dirs: list[str],
) -> Any:
    """Copies with one `identity` are loaded once, so that operators are not registered twice."""
    import torch

    with _lock:
        path = _paths.get(identity, path)
        library = _open(path, name, {**wanted, path: identity}, dll_dirs)
        _paths[identity] = path
        if not as_module:
            torch.ops.load_library(path)
            return path
        if path not in _modules:
            _modules[path] = _import(library, path, name)
        return _modules[path]


def load(build: Build, name: str, kind: str) -> Any:
    """`kind` is "module", "library" or "program". The last two give a path."""
    if kind == "program":
        return str(build.folder / name) + ".exe" * (sys.platform == "win32")
    chosen = _choose(build, name)
    if build.cpu_features:
        cpu.require_features(chosen["name"], build.cpu_features)
    binary = os.path.normpath(chosen["binary"]).lstrip(os.sep)
    identity = f"{build.facts['folder']}/{binary}"
    path = str(build.folder / binary)
    dll_dirs = chosen.get("dll_dirs", [])
    return load_binary(path, identity, chosen["name"], claims(build), kind == "module", dll_dirs)
