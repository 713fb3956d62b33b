"""The command that adds a package that OpBuilder itself needs to the interpreter that runs it.

cmake/detail/explain spells all the others, but CMake may be what is missing.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
from pathlib import Path

#: The package of each module that we depend on. A clone that was never installed may lack them.
PACKAGES = {
    "elftools": "pyelftools",
    "packaging": "packaging",
    "pyproject_hooks": "pyproject-hooks",
    "tomli": "tomli",
}


def command(*packages: str) -> str:
    venv = Path(sys.prefix, "pyvenv.cfg")
    by_uv = ["uv", "pip", "install", "--python", sys.executable]
    if Path(sys.prefix, "conda-meta", "pixi").exists():
        words = ["pixi", "exec", *by_uv]
    elif venv.exists() and re.search(rb"(?m)^uv *=", venv.read_bytes()):
        words = by_uv
    else:
        words = [sys.executable, "-m", "pip", "install"]
    words += packages
    if os.name == "nt":
        return " ".join(f'"{word}"' if re.search(r"[ <>&^]", word) else word for word in words)
    return shlex.join(words)


def with_fix(error: Exception) -> str:
    module = error.name if isinstance(error, ModuleNotFoundError) else None
    package = PACKAGES.get((module or "").partition(".")[0])
    return f"{error}.\nFix: {command(package)}" if package else str(error)
