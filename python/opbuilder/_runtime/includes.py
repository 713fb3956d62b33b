"""What a source includes: where a compiler looks, and what it read."""

from __future__ import annotations

import os
import re
from pathlib import Path

INCLUDE_FOLDER = re.compile(
    r"(?:-(?:external:)?I|-i(?:system|quote|dirafter)|--(?:system-)?include-(?:path|directory))=?(.*)"
)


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
