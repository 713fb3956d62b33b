"""Find a module's file without importing it or the packages above it.

Usage: locate [NAME]

Prints, as the last line, a JSON object on this interpreter and on where the module is.
"""

from __future__ import annotations

import importlib.machinery
import json
import os
import sys
from importlib.machinery import ModuleSpec


def find(name: str, path: list[str] | None) -> ModuleSpec | None:
    specs = (
        finder.find_spec(name, path) for finder in sys.meta_path if hasattr(finder, "find_spec")
    )
    return next(filter(None, specs), None)


def locate(name: str) -> dict[str, object]:
    """`searched` has the folders in which the last part, or the first missing one, was sought."""
    parts, path, spec, searched = name.split("."), None, None, sys.path
    for count in range(1, len(parts) + 1):
        searched = sys.path if path is None else path
        full = ".".join(parts[:count])
        spec = find(full, path)
        if spec is None:
            return {"missing": full, "searched": searched}
        path = list(spec.submodule_search_locations or [])
        # A namespace package looks its parent up there.
        stand_in = sys.modules.setdefault(full, type(sys)(full))
        stand_in.__path__ = path
    assert spec
    return {
        "file": spec.origin if spec.has_location else None,
        "folders": path,
        "searched": searched,
    }


if __name__ == "__main__":
    # As for `python -c`.
    sys.path.insert(0, os.getcwd())
    facts = {
        "executable": os.path.realpath(sys.executable),
        "suffixes": importlib.machinery.EXTENSION_SUFFIXES,
        "path": sys.path,
        **(locate(sys.argv[1]) if sys.argv[1:] else {}),
    }
    print("\n" + json.dumps(facts))
