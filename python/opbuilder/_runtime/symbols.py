"""The symbols of a 64-bit ELF file. A build may have no package or program that reads them."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import NamedTuple

SYMBOL_TABLE = 2
OBJECT = 1


class Symbol(NamedTuple):
    name: str
    is_global: bool
    is_defined: bool
    is_variable: bool
    address: int


def read(path: str | Path) -> list[Symbol]:
    data = Path(path).read_bytes()
    if not data.startswith(b"\x7fELF\x02\x01"):
        raise ValueError(f"{path} is no little-endian 64-bit ELF file")
    start, count = (
        struct.unpack_from("<Q12xH", data, 0x28)[0],
        struct.unpack_from("<H", data, 0x3C)[0],
    )

    def section(index: int) -> tuple[int, ...]:
        """Its type, offset, size and linked section."""
        return struct.unpack_from("<4xI16xQQI", data, start + 64 * index)

    # With too many sections for the header, the first one has their number.
    tables = (s for s in map(section, range(count or section(0)[2])) if s[0] == SYMBOL_TABLE)
    symbols = []
    for _, offset, size, names in tables:
        names = section(names)[1]
        rows = struct.iter_unpack("<IBxHQ8x", data[offset : offset + size])
        for name, kind, place, address in rows:
            text = data[names + name : data.index(0, names + name)].decode(errors="replace")
            symbols.append(Symbol(text, kind >> 4 != 0, place != 0, kind & 15 == OBJECT, address))
    return symbols
