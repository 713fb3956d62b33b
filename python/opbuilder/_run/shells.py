"""opbuilder env: variables as text for a shell to evaluate."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Callable, Mapping


def _posix(name: str, value: str) -> str:
    return f"export {name}={shlex.quote(value)}"


def _fish(name: str, value: str) -> str:
    parts = value.split(os.pathsep) if name == "PATH" else [value]
    words = ("'" + re.sub(r"(['\\])", r"\\\1", part) + "'" for part in parts)
    return f"set -gx {name} {' '.join(words)};"


def _csh(name: str, value: str) -> str:
    if "\n" in value:
        raise ValueError(f"{name} holds a line break, which csh cannot evaluate")
    # Its history is expanded even inside quotes. Its eval joins the lines.
    word = "'" + re.sub(r"['!]", r"'\\\g<0>'", value) + "'"
    return f"setenv {name} {word};"


def _powershell(name: str, value: str) -> str:
    # It takes typographic quotes for plain ones.
    word = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", value)
    return f"$env:{name} = '{word}';"


SETTERS: dict[str, Callable[[str, str], str]] = {
    "sh": _posix,
    "bash": _posix,
    "zsh": _posix,
    "fish": _fish,
    "csh": _csh,
    "tcsh": _csh,
    "powershell": _powershell,
}
NAMES = [*SETTERS, "json"]


def script(shell: str, variables: Mapping[str, str]) -> str:
    if shell == "json":
        return json.dumps(dict(variables), indent=2)
    return "\n".join(SETTERS[shell](name, value) for name, value in variables.items())
