"""Keeps the cores busy under torch's builder. What is linked, and its order, stay the same."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import plan as plans


def _length(source: Any) -> tuple[bool, int]:
    """A guess: nvcc parses a file three times."""
    return str(source).endswith(".cu"), os.path.getsize(source) if os.path.isfile(source) else 0


def _longest_first(compile_objects: Callable[..., Any]) -> Callable[..., Any]:
    def ordered(*arguments: Any, **named: Any) -> Any:
        plan = plans.load()
        if plan and named.get("sources") and named.get("objects"):
            # Ninja starts them in the order of its file.
            pairs = zip(named["sources"], named["objects"], strict=True)
            longest = sorted(pairs, key=lambda pair: _length(pair[0]), reverse=True)
            named["sources"], named["objects"] = map(list, zip(*longest, strict=True))
            with plan.shared() as state:
                state["unstarted"] = max(state.get("unstarted", 0), 0) + len(longest)
        return compile_objects(*arguments, **named)

    return ordered


def _compile_in_child(command: Any, extension: Any) -> int:
    if sys.platform == "win32":
        raise NotImplementedError
    sys.stdout.flush()
    sys.stderr.flush()
    if child := os.fork():
        return child
    try:
        command.compiler.link = lambda *_, **__: None
        command.build_extension(extension)
        sys.stdout.flush()
    finally:
        os._exit(0)  # The build proper will meet any error again.


def _has_own_steps(command: Any) -> bool:
    """With those, one extension may need another's files."""
    owners = (kind.__module__ for kind in type(command).__mro__ if "build_extension" in vars(kind))
    theirs = ("setuptools.", "distutils.", "Cython.", "torch.")
    return not all(owner.startswith(theirs) for owner in owners) or any(
        extension.extra_objects for extension in command.extensions
    )


def _side_by_side(in_turn: Callable[[Any], None]) -> Callable[[Any], None]:
    """Setuptools builds one extension after another, however few sources each has."""

    def build(command: Any) -> None:
        plan, extensions = plans.load(), list(command.extensions)
        is_torchs = getattr(command, "use_ninja", False) and not _has_own_steps(command)
        if not (plan and is_torchs and plan.cores > 1 and len(extensions) > 1):
            in_turn(command)
            return
        shared, children = command.build_temp, list[int]()
        try:
            for extension in sorted(extensions, key=lambda e: sorted(map(_length, e.sources))[-1:])[
                ::-1
            ]:
                if len(children) > plan.cores:
                    os.waitpid(children.pop(0), 0)
                command.build_temp = os.path.join(shared, extension.name)
                children.append(_compile_in_child(command, extension))
            for child in children:
                os.waitpid(child, 0)
            for extension in extensions:
                command.build_temp = os.path.join(shared, extension.name)
                with command._filter_build_errors(extension):
                    command.build_extension(extension)
        finally:
            command.build_temp = shared

    return build


def attach(cpp_extension: ModuleType) -> None:
    names, name = vars(cpp_extension), "_write_ninja_file_and_compile_objects"
    if name in names:
        names[name] = _longest_first(names[name])
    if not importlib.util.find_spec("setuptools"):
        return
    command = importlib.import_module("setuptools.command.build_ext").build_ext
    if hasattr(command, "_build_extensions_serial") and hasattr(command, "_filter_build_errors"):
        command._build_extensions_serial = _side_by_side(command._build_extensions_serial)
