"""An op's declaration, in a form that can be compared after its package has moved."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

# A flag or the like, and the absolute path at its end. A definition is all text.
WITH_PATH = r"(?s)(?!-D)(|-[A-Za-z]+|[^/]*[=@:])((?:/|[A-Za-z]:[/\\]).*)"


def relative(path: str, base: str) -> str:
    try:
        return os.path.relpath(path, base).replace(os.sep, "/")
    except ValueError:  # On another drive.
        return path


def is_below(path: str, folders: Iterable[str]) -> bool:
    return os.path.join(path, "").startswith(tuple(os.path.join(f, "") for f in folders))


class Recipe(NamedTuple):
    #: The folder of the file that declares the op.
    base: str
    #: Each attribute, with "<path>" for each of `paths`.
    text: dict[str, list[str]]
    #: Absolute ones, which may differ between the machine that builds and the one that loads.
    paths: list[str]

    @classmethod
    def of(cls, base: str, attributes: Mapping[str, Iterable[str]]) -> Recipe:
        recipe = cls(base, {}, [])
        for name, items in attributes.items():
            words = recipe.text[name] = []
            for item in items:
                for word in item.split(",") if item.startswith("-Wl,") else [item]:
                    match = re.fullmatch(WITH_PATH, word) if name != "definitions" else None
                    words.append(f"{match[1]}<path>" if match else word)
                    recipe.paths.extend([os.path.normpath(match[2])] if match else [])
        return recipe

    def change_since(self, facts: Mapping[str, Any]) -> str:
        """What differs from the recipe whose fields are `facts`, or ""."""
        old = Recipe(**facts)
        for name, words in self.text.items():
            if words != old.text.get(name, []):
                return f"its {name} changed"
        for before, now in zip(old.paths, self.paths, strict=True):
            moved = os.path.normpath(os.path.join(self.base, relative(before, old.base)))
            # Unless it is another package's folder, which each machine has somewhere else.
            is_own = old.base == self.base or is_below(before, [old.base]) or os.path.exists(moved)
            if now not in (before, moved) and is_own:
                return f"it names {now} in place of {moved}"
        return ""
