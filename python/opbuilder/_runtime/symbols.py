"""The sections and symbols of a 64-bit ELF file. A build may have no other way to read them."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

SECTION = struct.Struct("<II16xQQI20x")
IN_FIRST_SECTION = 0xFFFF
SYMBOL_TABLE, RELOCATIONS = 2, 4
OBJECT = 1
LOCAL, STRONG = 0, 1


class Symbol(NamedTuple):
    name: str
    binding: int
    is_defined: bool
    is_variable: bool
    address: int

    @property
    def is_global(self) -> bool:
        return self.binding != LOCAL


def _headers(data: bytes) -> list[tuple[int, ...]]:
    """Of each section: its name's offset, its type, offset and size, and the linked section."""
    start, count = struct.unpack_from("<Q12xH", data, 0x28)
    # With too many sections for the file's header, the first one has their number.
    count = count or SECTION.unpack_from(data, start)[3]
    return [SECTION.unpack_from(data, start + SECTION.size * at) for at in range(count)]


def sections(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The name and the content of each."""
    headers = _headers(data)
    (index,) = struct.unpack_from("<H", data, 0x3E)
    names = headers[headers[0][4] if index == IN_FIRST_SECTION else index][2]
    for name, _, offset, size, _ in headers:
        yield data[names + name : data.index(0, names + name)], data[offset : offset + size]


def read(path: str | Path) -> list[Symbol]:
    data = Path(path).read_bytes()
    if not data.startswith(b"\x7fELF\x02\x01"):
        raise ValueError(f"{path} is no little-endian 64-bit ELF file")
    headers, symbols = _headers(data), []
    for _, _, offset, size, linked in (row for row in headers if row[1] == SYMBOL_TABLE):
        names = headers[linked][2]
        rows = struct.iter_unpack("<IBxHQ8x", data[offset : offset + size])
        for name, kind, place, address in rows:
            text = data[names + name : data.index(0, names + name)].decode(errors="replace")
            symbols.append(Symbol(text, kind >> 4, place != 0, kind & 15 == OBJECT, address))
    return symbols


def referenced(path: str | Path) -> set[str]:
    """The symbols that an object file's code and data refer to."""
    data, symbols = Path(path).read_bytes(), read(path)
    return {
        symbols[index].name
        for _, kind, offset, size, _ in _headers(data)
        if kind == RELOCATIONS
        for (index,) in struct.iter_unpack("<12xI8x", data[offset : offset + size])
    }
