"""Reports the files that a project's Python reads, since its cached wheel depends on them."""

from __future__ import annotations

import os
import site
import sys
from typing import Any

from . import plan as plans


def watch() -> None:
    if not (plan := plans.load()):
        return
    known = (
        os.path.dirname(os.__file__),
        *site.getsitepackages(),
        os.environ[plans.PROJECT],
        plan.folder,
    )
    homes = tuple(os.path.join(folder, "") for folder in known)
    seen: set[str] = set()

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir"):
            return
        if not isinstance(arguments[0], str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(arguments[0]))
        if event != "open" and path in sys.path:  # An import is looking around.
            return
        if os.path.basename(os.path.dirname(path)) == "__pycache__":
            module = os.path.basename(path).partition(".")[0]
            path = os.path.join(os.path.dirname(os.path.dirname(path)), f"{module}.py")
        is_written = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if path not in seen and not is_written and not (path + os.sep).startswith(homes):
            seen.add(path)
            plan.report("read", files=[path])

    sys.addaudithook(audit)
