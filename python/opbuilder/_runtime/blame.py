"""Find the environment variable, and the file, that make `import torch` fail.

Usage: blame OUTPUT

Writes {"cause": ..., "fix": ...}, both empty when no variable is to blame. A variable is
blamed only when the import really works without it.
"""

from __future__ import annotations

import json
import mmap
import os
import re
import subprocess
import sys
from pathlib import Path

from . import libraries

SUSPECTS = ("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH")


def import_error(**changes: str) -> str | None:
    """What `import torch` prints when it fails with these variables changed, else None."""
    env = {name: value for name, value in {**os.environ, **changes}.items() if value}
    command = [sys.executable, "-B", "-c", "import torch"]
    result = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
    return result.stderr if result.returncode else None


def mentions(library: Path, symbol: str) -> bool:
    try:
        with (
            library.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            return data.find(symbol.encode()) >= 0
    except (OSError, ValueError):
        return False


def shadowing(variable: str, error: str) -> list[tuple[Path, Path]]:
    """Pairs of a library of the variable and the copy that it hides, narrowed by the error."""
    pairs = libraries.hiding(variable)
    symbol = re.search(r"undefined symbol: (\w+)", error)
    if symbol:
        likely = [p for p in pairs if mentions(p[1], symbol[1]) and not mentions(p[0], symbol[1])]
    else:
        likely = [p for p in pairs if str(p[0]) in error or p[0].name in error]
    return likely or pairs


def blame() -> tuple[str, str]:
    if not any(os.environ.get(name) for name in SUSPECTS):
        return "", ""
    error = import_error()
    if error is None:
        return "", ""
    for name in SUSPECTS:
        entries = libraries.entries(name)
        if not entries or import_error(**{name: ""}) is not None:
            continue
        pairs = shadowing(name, error) if name in libraries.VARIABLES else []
        if not pairs:
            return f"{name}={os.environ[name]} breaks it.", f"unset {name}"
        cause = "\n".join(
            f"{name} makes it load {bad}\n  in place of {own}" for bad, own in pairs[:3]
        )
        guilty = {path for bad, _ in pairs for path in (bad, bad.parent)}
        rest = libraries.without(name, [entry for entry in entries if Path(entry) in guilty])
        is_enough = rest and import_error(**{name: rest}) is None
        return cause, libraries.setting(name, rest if is_enough else "")
    return "", ""


if __name__ == "__main__":
    cause, fix = blame()
    Path(sys.argv[1]).write_text(json.dumps({"cause": cause, "fix": fix}), encoding="utf-8")
