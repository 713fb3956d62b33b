"""Turns the flags that callers give into arguments.

Torch joins them into a shell's command line, so its users quote for that shell and pass the
output of commands. Here an item is one argument, unless it is plainly written for a shell.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

# A definition whose quotes are C's own, as in -DTEXT="a -b" or -DMARK='x'.
DEFINITION = (
    r"""-D\w+(\([\w, .]*\))?=("(\\.|[^"\\])*"|'(\\\w+|\\?.)'|[^-"'\\\s]|(?<!\s)-|-\s|[ \t])*"""
)
LINKER_TAKES_A_VALUE = ("-z", "-u", "-e", "-T", "-rpath", "-framework")


def _shell_words(text: str) -> list[str]:
    import shlex

    # Torch's text passes through Ninja first.
    lexer = shlex.shlex(text.replace("\\$$", "$").replace("$$", "$"), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""
    return list(lexer)


def _words(item: str) -> list[str]:
    # Without a pattern, since compiling one would slow every warm load.
    is_plain = "$$" not in item and not any(c.isspace() or c in "\"'\\" for c in item)
    if is_plain or re.fullmatch(DEFINITION, item):
        return [item]
    is_value = re.match(r"\w", item) and not re.search(r"\s-\w", item)
    if is_value or os.path.exists(re.sub(r"^(-[IL]|@)", "", item)):
        return [item]
    try:
        first, *rest = _shell_words(item)
    except ValueError:  # A lone quote is part of the text.
        return [item]
    words = [first]
    for word in rest:
        takes_blanks = re.match(r"-[DIL]\S|-Wl,|\S*[=/]", words[-1])
        stands_alone = word.startswith(("-", "@", "/")) or os.path.isfile(word)
        if takes_blanks and not stands_alone:
            words[-1] += f" {word}"
        else:
            words.append(word)
    return words


def split(items: Iterable[str]) -> list[str]:
    return [word for item in items if item.strip() for word in _words(item.strip()) if word]


def _with_files_read(words: list[str]) -> Iterable[str]:
    """CMake would take an @file for a library. Its words are then part of the request."""
    for word in words:
        if word.startswith("@"):
            with open(word[1:], encoding="utf-8-sig") as file:
                yield from _with_files_read(_shell_words(file.read()))
        else:
            yield word


def for_linker(items: Iterable[str]) -> list[str]:
    """One word for each flag, folders as -L, and paths that hold in any working directory."""
    result: list[str] = []
    static = False
    words = iter(_with_files_read(split(items)))
    for word in words:
        if word in ("-L", "-l", "-Xlinker"):
            word = word.replace("-Xlinker", "-Wl,") + next(words, "")
        elif word in LINKER_TAKES_A_VALUE:
            word = f"-Wl,{word},{next(words, '')}"
        if modes := re.findall(r"^-Wl\b.*,-(Bstatic|Bdynamic)\b", word):
            static = modes[0] == "Bstatic"
        folder = re.fullmatch(
            r"(?:-L|-Wl,(?:-L,?|--library-path[=,])(?!.*,)|(?i:[-/]LIBPATH:))(.+)", word
        )
        if folder:
            word = f"-L{os.path.abspath(folder[1])}"
        elif static and re.match(r"-l[^:]", word):
            word = f"-l:lib{word[2:]}.a"
        elif os.path.isfile(word):
            word = os.path.abspath(word)
        result.append(word)
    return result
