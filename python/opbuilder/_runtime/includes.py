"""What a source includes: its opening torch headers, where a compiler looks, and what it read."""

from __future__ import annotations

import os
import re
from pathlib import Path

TORCH = re.compile(r"(torch|ATen|c10|pybind11)/")
# Headers that are known to be harmless when they are included twice.
GUARDED = re.compile(r"[a-z_]+$|(Python|cuda\w*|std\w+|math|string|omp)\.h$")
BLANK = re.compile(r"(?:\s+|//(?:[^\n\\]|\\.)*|/\*.*?\*/)*", re.DOTALL)
INCLUDE = re.compile(r'#[ \t]*include[ \t]*([<"])([^>"\n]+)[>"]')
GUARD = re.compile(r"#[ \t]*pragma[ \t]+once|#ifndef (\w+_H(?:PP)?_*)\s+#define \1[ \t]*\r?\n")
INCLUDE_FOLDER = re.compile(
    r"(?:-(?:external:)?I|-i(?:system|quote|dirafter)|--(?:system-)?include-(?:path|directory))=?(.*)"
)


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


def include_folders(command: list[str]) -> list[str]:
    """The folders that a compiler's flags add to its search."""
    folders: list[str] = []
    for word, following in zip(command, [*command[1:], ""], strict=True):
        if flag := INCLUDE_FOLDER.fullmatch(word):
            value = flag[1] or following
            # nvcc takes a list.
            folders += [value] if os.path.isdir(value) else value.split(",")
    return folders


def read_depfile(path: Path) -> list[str]:
    """The prerequisites of the first rule."""
    rule = os.fsdecode(path.read_bytes()).replace("\\\n", " ").partition("\n")[0]
    words = re.findall(r"(?:\\[ #]|\S)+", re.split(r":\s", rule + " ", maxsplit=1)[-1])
    return [re.sub(r"\\([ #:])", r"\1", word).replace("$$", "$") for word in words]


def write_depfile(path: Path, target: str, files: list[str]) -> None:
    words = [re.sub(r"([ #])", r"\\\1", name).replace("$", "$$") for name in (target, *files)]
    path.write_bytes(os.fsencode(words[0] + ": " + " \\\n ".join(words[1:]) + "\n"))
