"""Cuts a project's own list of architectures to the chosen ones.

launchers/add_architectures.sh runs next, and adds whichever of those is still missing.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..command import options, without
from ..gpu_code import number_of, suits

CODE = r"(?:sm|compute|lto)_\d+[af]?"
EVERY = ("all", "all-major", "native")


class Entry(NamedTuple):
    #: What the source is compiled as, such as compute_90a.
    virtual: str
    #: What the object holds, such as sm_90a.
    code: str

    def __str__(self) -> str:
        return f"-gencode=arch={self.virtual},code={self.code}"


class Own(NamedTuple):
    """The architectures that a command names."""

    entries: list[Entry]
    places: list[range]
    #: Whether it leaves them to nvcc, as with -arch=all.
    is_open: bool

    @property
    def names(self) -> list[str]:
        """As in ["80", "90a"]."""
        return sorted({entry.code.partition("_")[2] for entry in self.entries})


def read(words: Sequence[str]) -> Own:
    entries, places, is_open = [], [], False
    for place, value in options(words, "-gencode", "--generate-code"):
        virtual = re.search(rf"arch=({CODE})", value)
        codes = re.findall(CODE, re.sub(rf"arch={CODE}", "", value))
        if virtual and codes:
            entries += [Entry(virtual[1], code) for code in codes]
            places.append(place)
    listed = list(options(words, "-code", "--gpu-code"))
    for place, value in options(words, "-arch", "--gpu-architecture"):
        if value in EVERY:
            is_open = True
        elif re.fullmatch(CODE, value):
            virtual_name = "compute_" + value.partition("_")[2]
            codes = [code for _, text in listed for code in re.findall(CODE, text)]
            entries += [Entry(virtual_name, code) for code in codes or (value, virtual_name)]
            places += [where for where, _ in listed]
        else:
            continue
        places.append(place)
    return Own(entries, places, is_open)


def _serving(chosen: str, entries: Sequence[Entry]) -> list[Entry]:
    """The project's nearest entries that do the work of the code `chosen`."""
    gpu, is_ptx = number_of(chosen), chosen.startswith("compute")
    fitting = [
        entry
        for entry in entries
        if entry.code.startswith("compute") == is_ptx
        and suits(entry.code.replace("lto", "sm"), gpu)
    ]
    nearest = max((number_of(entry.code) for entry in fitting), default=0)
    return [entry for entry in fitting if number_of(entry.code) == nearest]


class Narrowed(NamedTuple):
    words: list[str]
    dropped: list[str]
    #: Whether it now has an architecture that the project does not name.
    is_new: bool


def narrow(words: Sequence[str], pairs: Sequence[str]) -> Narrowed:
    own = read(words)
    # A file that is built for one architecture may be so on purpose.
    if not own.is_open and len({number_of(entry.code) for entry in own.entries}) < 2:
        return Narrowed(list(words), [], False)
    kept: list[Entry] = []
    is_new = False
    for pair in pairs:
        virtual, _, chosen = pair.partition("/")
        serving = _serving(chosen, own.entries)
        is_new = is_new or not serving
        kept += serving
        if not serving and not (chosen.startswith("compute") and kept):
            kept.append(Entry(f"compute_{virtual}", chosen))
    dropped = {entry.code for entry in own.entries} - {entry.code for entry in kept}
    flags = [str(entry) for entry in dict.fromkeys(kept)]
    names = sorted(dropped, key=lambda code: (number_of(code), code))
    return Narrowed([*without(words, own.places), *flags], names, is_new)
