"""Brings a finished build into this process."""

from __future__ import annotations

import ctypes
import importlib.machinery
import importlib.util
import os
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from .._errors import BuildError
from .._runtime import claims, cpu
from .manifest import Build
from .request import Request

_lock = threading.RLock()
_modules: dict[str, ModuleType] = {}
_opened: dict[str, tuple[str, ctypes.CDLL]] = {}
_loads_by_name: dict[str, int] = {}


class _Loaded(NamedTuple):
    identity: str
    entry: Path
    claims: dict[str, Any]
    is_module: bool


#: The last build of each name.
_latest: dict[str, _Loaded] = {}
#: The identities whose files are loaded, but no longer serve.
_retired: set[str] = set()


def claims_of(build: Build, module: dict[str, Any]) -> dict[str, Any]:
    """The module's own, and every library that was installed with it, whatever its project."""
    binaries = {os.path.basename(module["binary"]) for module in build.facts["modules"]}
    libraries = list(module["claims"]["libraries"])
    for name, state in build.facts["files"].items():
        name = os.path.basename(name)
        is_elf = name.startswith("lib") and name.rstrip(".0123456789").endswith(".so")
        if name not in binaries and (is_elf or name.endswith(".dll")):
            libraries.append({"file": name, "label": name, "content": state[3], "registers": []})
    return {**module["claims"], "libraries": libraries}


def _check(name: str, path: str, wanted: dict[str, Any]) -> dict[str, Any]:
    try:
        return claims.check_claims(name, path, wanted)
    except ImportError as error:
        raise BuildError(str(error)) from None


def _open(path: str, name: str, wanted: dict[str, Any], dll_dirs: list[str]) -> ctypes.CDLL:
    claimed = _check(name, path, wanted)
    if sys.platform == "win32":
        from .._runtime import dlls

        library = dlls.open_binary(name, path, dll_dirs)
    else:
        try:
            library = ctypes.CDLL(path, mode=sys.getdlopenflags())
        except OSError as error:
            import shlex

            hint = f"For the cause, run: opbuilder explain {shlex.quote(path)}"
            raise ImportError(f"{error}\n{hint}", name=name, path=path) from None
    claims.held().update(claimed)
    return library


def _choose(build: Build, name: str) -> dict[str, Any]:
    modules: list[dict[str, Any]] = build.facts["modules"]
    matches = [module for module in modules if name in ("", module["name"], module["target"])]
    if len(matches) != 1:
        names = ", ".join(module["name"] for module in modules) or "none"
        raise ValueError(f"name must be that of one of the project's extensions: {names}")
    return matches[0]


def _is_taken(name: str) -> bool:
    """Whether `import` can find something by this name, or by that of its package."""
    top = name.partition(".")[0]
    return top in sys.modules or importlib.util.find_spec(top) is not None


def _import(library: ctypes.CDLL, path: str, name: str) -> ModuleType:
    """The module in the file, or an empty one if the file only registers operators."""
    import torch

    leaf = name.rpartition(".")[2]
    if not hasattr(library, f"PyInit_{leaf}"):
        from .._runtime import failures

        with open(path, "rb") as file:
            if others := failures.modules_in(file.read()):
                raise failures.other_module(others[0], leaf).as_error()
        torch.ops.load_library(path)
        module = ModuleType(name)
        module.__file__ = path
        return module

    # Python and pybind11 keep one module for each name, so this one may need a name of its own.
    count = _loads_by_name[name] = _loads_by_name.get(name, -1) + 1
    if count or _is_taken(name):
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
    wanted: dict[str, Any],
    as_module: bool,
    dll_dirs: list[str],
) -> Any:
    """Copies with one `identity` are loaded once, so that operators are not registered twice."""
    import torch

    with _lock:
        if identity not in _opened:
            _opened[identity] = path, _open(path, name, wanted, dll_dirs)
        path, library = _opened[identity]
        if not as_module:
            torch.ops.load_library(path)
            return path
        if path not in _modules:
            _modules[path] = _import(library, path, name)
        return _modules[path]


def _copy(path: str) -> str:
    """The dynamic loader runs a file's registrations only the first time that it is opened."""
    import atexit
    import shutil
    import tempfile

    folder, owner = tempfile.mkdtemp(prefix="opbuilder-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    return str(shutil.copy(path, folder))


def _retire(name: str, old: _Loaded, new: _Loaded, path: str) -> None:
    from . import replacing

    old_path, library = _opened[old.identity]
    _check(name, path, {**new.claims, "registers": []})
    before, after = {*old.claims["registers"]}, {*new.claims["registers"]}
    # Or else it is another library of the same name.
    is_heir = old.entry == new.entry or before == after or before & after
    had_operators = is_heir and replacing.retire_operators(name, library, path)
    for registration in before if had_operators else ():
        del claims.held()[f"{registration} for {old.claims['label']}"]
    had_classes = old.is_module and replacing.retire_classes(name, library, _modules.get(old_path))
    if had_operators or (had_classes and not before):
        del _opened[old.identity]
        _retired.add(old.identity)


def load(build: Build, request: Request) -> Any:
    name, kind = request.name, request.kind
    if kind == "program":
        return str(build.folder / name) + ".exe" * (sys.platform == "win32")
    chosen = _choose(build, name)
    if build.cpu_features:
        cpu.require_features(chosen["name"], build.cpu_features)
    binary = os.path.normpath(chosen["binary"]).lstrip(os.sep)
    identity = f"{build.facts['folder']}/{binary}"
    path = str(build.folder / binary)
    dll_dirs = chosen.get("dll_dirs", [])
    wanted = claims_of(build, chosen)
    name, new = chosen["name"], _Loaded(identity, build.entry, wanted, kind == "module")
    with _lock:
        old = _latest.get(name, new)
        if sys.platform == "linux" and old.identity != identity and old.identity in _opened:
            _retire(name, old, new, path)
        if identity in _retired and identity not in _opened:
            path = _copy(path)
        try:
            return load_binary(path, identity, name, wanted, new.is_module, dll_dirs)
        finally:
            # Its operators are there even if its module has failed to start.
            if identity in _opened:
                _latest[name] = new
