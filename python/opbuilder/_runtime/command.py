"""A compiler's command line, which may start with launchers."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from .includes import read_depfile

SOURCE = re.compile(r"[^-].*\.(c|cc|cpp|cxx|c\+\+|C|cu)", re.DOTALL)
NO_OBJECT = {"-E", "-S", "-M", "-MM", "-fsyntax-only", "--dryrun", "-dryrun", "-ptx", "-cubin"}
NVCC_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
OUT_OF_MEMORY = re.compile(
    r"(?m)^Killed$|Killed signal|signal 9|unable to execute command: Killed|nvcc was killed"
    r"|^\S+: out of memory|virtual memory exhausted|[Cc]atastrophic error: out of memory"
    r"|LLVM ERROR: out of memory|Memory allocation failure|^\S+: Cannot allocate memory"
)


def options(words: Sequence[str], *names: str) -> Iterator[tuple[range, str]]:
    """The place and the value of each of these options, written with = or as two words."""
    for at, word in enumerate(words):
        name, joined, value = word.partition("=")
        if name in names and joined:
            yield range(at, at + 1), value
        elif name in names and words[at + 1 :]:
            yield range(at, at + 2), words[at + 1]


def without(words: Sequence[str], places: Sequence[range]) -> list[str]:
    return [word for at, word in enumerate(words) if not any(at in place for place in places)]


def spelt_out(words: Sequence[str], folder: Path = Path()) -> list[str]:
    """With the flags of nvcc's options files in place of those."""
    files = list(options(words, "--options-file", "-optf"))
    texts = (os.fsdecode((folder / name).read_bytes()) for _, name in files)
    return [*without(words, [place for place, _ in files]), *shlex.split(" ".join(texts))]


def exit_status(status: int) -> int:
    """A launcher's for that of its child, which is negative after a signal. As a shell gives it."""
    return status if status >= 0 else 128 - status


class Command:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.is_nvcc = any(os.path.basename(word) == "nvcc" for word in words)
        self.sources = [w for w in words if SOURCE.fullmatch(w) and os.path.isfile(w)]
        self.output = self.value("-o", "--output-file")
        self.compiles = bool(self.sources) and not NO_OBJECT & {*words}
        self.links_library = bool({"-shared", "--shared"} & {*words}) and "-c" not in words

    def value(self, *names: str) -> str:
        return next((value for _, value in options(self.words, *names)), "")

    @property
    def kind(self) -> str:
        """Compilers of one kind take about the same memory."""
        if self.is_nvcc:
            return "cuda"
        uses_torch = any(re.search("/torch/include|^-DTORCH_EXTENSION_NAME", w) for w in self.words)
        return "torch" if uses_torch else "plain"

    def inputs(self) -> list[str]:
        """The files that it has read, as far as its dependency file says."""
        names = list(self.sources)
        with contextlib.suppress(OSError):
            names += read_depfile(Path(self.value("-MF", "--dependency-output")))
        return [os.path.abspath(name) for name in names if os.path.isfile(name)]
