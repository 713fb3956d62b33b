"""What a source includes: its opening torch headers, and the files in a compiler's depfile."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Shadows = dict[str, Any]

TORCH = re.compile(r"(torch|ATen|c10|pybind11)/")
# Headers that are known to be harmless when they are included twice.
GUARDED = re.compile(r"[a-z_]+$|(Python|cuda\w*|std\w+|math|string|omp)\.h$")
BLANK = re.compile(r"(?:\s+|//(?:[^\n\\]|\\.)*|/\*.*?\*/)*", re.DOTALL)
INCLUDE = re.compile(r'#[ \t]*include[ \t]*([<"])([^>"\n]+)[>"]')
GUARD = re.compile(r"#[ \t]*pragma[ \t]+once|#ifndef (\w+_H(?:PP)?_*)\s+#define \1[ \t]*\r?\n")


def opening_includes(source: Path, folders: list[Path], depth: int = 0) -> list[str]:
    """The headers that come before anything else in the source, following its own first header."""
    text = source.read_text(encoding="utf-8-sig", errors="replace")

    def after_blanks(position: int) -> int:
        blank = BLANK.match(text, position)
        return blank.end() if blank else position

    position = after_blanks(0)
    if depth and (guard := GUARD.match(text, position)):
        position = after_blanks(guard.end())
    headers: list[str] = []
    while include := INCLUDE.match(text, position):
        quoted, name = include[1] == '"', include[2]
        places = [source.parent, *folders] if quoted else folders
        own = next((place / name for place in places if (place / name).is_file()), None)
        if own:
            return headers + (opening_includes(own, folders, depth + 1) if depth < 4 else [])
        if not (TORCH.match(name) or GUARDED.match(name)):
            break
        headers.append(name)
        position = after_blanks(include.end())
    return headers


def precompilable(source: Path, folders: list[Path]) -> list[str]:
    """The opening headers up to the last of torch's. `folders` are the project's own."""
    headers = opening_includes(source, folders)
    if "torch/extension.h" in headers:
        # Little that follows it is new, and stopping here lets more sources share one.
        return headers[: headers.index("torch/extension.h") + 1]
    while headers and not TORCH.match(headers[-1]):
        headers.pop()
    return headers


def watch_shadows(folders: Iterable[str], files: Iterable[str]) -> Shadows:
    """Notes which names on the way to `files` each folder has. A new one could hide a header."""
    names = sorted({part for file in files for part in Path(file).parts[-4:]})
    return {"names": names, "folders": {folder: _listed(folder, names) for folder in folders}}


def shadows_are_unchanged(watch: Shadows) -> bool:
    return all(_listed(folder, watch["names"]) == old for folder, old in watch["folders"].items())


def _listed(folder: str, names: list[str]) -> list[str]:
    try:
        return sorted(set(os.listdir(folder)).intersection(names))
    except OSError:
        return []


def read_depfile(path: Path) -> list[str]:
    """The prerequisites of the first rule."""
    rule = os.fsdecode(path.read_bytes()).replace("\\\n", " ").partition("\n")[0]
    words = re.findall(r"(?:\\[ #]|\S)+", re.split(r":\s", rule + " ", maxsplit=1)[-1])
    return [re.sub(r"\\([ #:])", r"\1", word).replace("$$", "$") for word in words]


def write_depfile(path: Path, target: str, files: list[str]) -> None:
    words = [re.sub(r"([ #])", r"\\\1", name).replace("$", "$$") for name in (target, *files)]
    path.write_bytes(os.fsencode(words[0] + ": " + " \\\n ".join(words[1:]) + "\n"))
