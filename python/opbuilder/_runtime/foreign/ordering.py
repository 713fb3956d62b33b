"""Keeps the cores busy under torch's builder. What is linked, and its order, stay the same."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import plan as plans

assert sys.platform != "win32"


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


def _side_by_side(base: Any) -> Callable[[Any], None]:
    """Setuptools builds one extension after another, however few sources each has."""

    def build(command: Any) -> None:
        plan, extensions = plans.load(), list(command.extensions)
        # With steps of its own, one extension may need another's files.
        is_plain = type(command).build_extension is base.build_extension and command.use_ninja
        is_plain = is_plain and not any(extension.extra_objects for extension in extensions)
        if not (plan and is_plain and plan.cores > 1 and len(extensions) > 1):
            super(base, command)._build_extensions_serial()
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
    names = vars(cpp_extension)
    name = "_write_ninja_file_and_compile_objects"
    if name in names and hasattr(names.get("BuildExtension"), "_build_extensions_serial"):
        names[name] = _longest_first(names[name])
        names["BuildExtension"]._build_extensions_serial = _side_by_side(names["BuildExtension"])
