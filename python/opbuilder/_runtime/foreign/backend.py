"""The build backend that pip sees under `opbuilder install`. It hands each call to that command."""

from __future__ import annotations

import json
import os
from typing import Any

from .hooks import PIPES

Settings = dict[str, Any] | None
_real: dict[str, str] = {}


def take_place_of(variable: str) -> None:
    """`variable` is how pip names the project's own backend."""
    _real["backend"], os.environ[variable] = os.environ[variable], __name__
    # Or this module would be sought in the project. Each version of pip has its own name for it.
    for name in [name for name in os.environ if "_BACKEND_PATH" in name]:
        del os.environ[name]


def _ask(hook: str, folder: str, settings: Settings) -> str:
    call = {"hook": hook, "source": os.getcwd(), "folder": folder, "settings": settings, **_real}
    with open(os.path.join(os.environ[PIPES], "calls"), "w") as calls:
        calls.write(json.dumps(call) + "\n")
    with open(os.path.join(os.environ[PIPES], "answers")) as answers:
        return str(json.loads(answers.readline()))


def prepare_metadata_for_build_wheel(folder: str, settings: Settings = None) -> str:
    return _ask("prepare_metadata_for_build_wheel", folder, settings)


def prepare_metadata_for_build_editable(folder: str, settings: Settings = None) -> str:
    return _ask("prepare_metadata_for_build_editable", folder, settings)


def build_wheel(folder: str, settings: Settings = None, metadata: str | None = None) -> str:
    return _ask("build_wheel", folder, settings)


def build_editable(folder: str, settings: Settings = None, metadata: str | None = None) -> str:
    return _ask("build_editable", folder, settings)
