"""opbuilder new: copies examples/starter under another name."""

from __future__ import annotations

import keyword
import re
import shutil
import sys
from pathlib import Path

from ._paths import ROOT

NAME = "starter"
TEMPLATE = Path(ROOT, "examples", NAME)
#: What using it in a clone leaves there.
LEFT_BEHIND = {"__pycache__", ".cache", ".pytest_cache", ".venv", "build", "dist"}
#: Packages that it needs, its own folders, and namespaces of torch.ops.
TAKEN = {
    *("torch", "numpy", "pytest", "opbuilder", "cmake", "ninja", "pip", "packaging"),
    *("benchmarks", "build", "csrc", "dist", "src", "test", "tests", "swiglu"),
    *("aten", "c10d", "inductor", "prim", "prims", "profiler", "quantized", "name"),
}


def _check(name: str) -> None:
    # A package's name on PyPI may not start or end with an underscore.
    if not re.fullmatch(r"[A-Za-z](\w*[A-Za-z0-9])?", name, re.ASCII) or keyword.iskeyword(name):
        raise ValueError(
            f"{name!r} is no identifier that a package can have.\n"
            "Fix: use ASCII letters, digits and inner underscores, as in: opbuilder new my_ops"
        )
    if name in sys.stdlib_module_names or name.lower() in TAKEN:
        raise ValueError(f"the name {name} is taken.\nFix: choose another, such as {name}_ops")


def create(name: str, folder: Path) -> None:
    _check(name)
    if folder.is_symlink() or folder.exists():
        if not folder.is_dir() or any(folder.iterdir()):
            raise ValueError(f"{folder} is there already, and is not an empty folder")
        made = []
    else:
        made = [next(path for path in (folder, *folder.parents) if path.parent.exists())]
    try:
        for file in sorted(filter(Path.is_file, TEMPLATE.rglob("*"))):
            relative = file.relative_to(TEMPLATE)
            if LEFT_BEHIND.isdisjoint(relative.parts):
                copy = folder / str(relative).replace(NAME, name)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(file.read_bytes().replace(NAME.encode(), name.encode()))
    except BaseException:
        for path in made or list(folder.iterdir()):
            if path.is_file():
                path.unlink()
            shutil.rmtree(path, ignore_errors=True)
        raise
