"""The GPU code in a library, and whether a GPU can run it."""

from __future__ import annotations

import struct
from typing import NamedTuple

from .._runtime.gpu_code import suits
from .elf import Library

# The format is not published. These fields are as nvcc 12.1 and 13.0 write them.
FATBIN = struct.Struct("<IHHQ")  # magic, version, size of this header, size of the entries
ENTRY = struct.Struct(
    "<HxxIQ8xHHI8xQ"
)  # kind, header size, size, minor, major, architecture, flags
MAGIC = 0xBA55ED50
PTX, MACHINE = 1, 2
SUFFIXES = {1: "a", 2: "f"}


class Code(NamedTuple):
    architecture: int
    suffix: str
    #: For PTX, the oldest CUDA release whose driver can compile it. Empty for machine code.
    ptx_release: tuple[int, ...]

    def __str__(self) -> str:
        return f"{'compute' if self.ptx_release else 'sm'}_{self.architecture}{self.suffix}"

    def suits(self, gpu: int) -> bool:
        return suits(str(self), gpu)


def _release(major: int, minor: int) -> tuple[int, int]:
    """PTX 7.x came with CUDA 11.x, and so on. But 8.5 served both 12.5 and 12.6."""
    return major + 4, minor + (major == 8 and minor > 5)


def read(library: Library) -> list[list[Code]]:
    """One list for each source file with kernels."""
    extent, files = library.extent(".nv_fatbin"), []
    at = extent.start
    while at + FATBIN.size <= extent.stop:
        magic, _, header, size = FATBIN.unpack(library.read(at, FATBIN.size))
        if magic != MAGIC or header < FATBIN.size:
            at += 8  # Padding.
            continue
        at, end, codes = at + header, min(at + header + size, extent.stop), []
        while at + ENTRY.size <= end:
            kind, header, size, minor, major, number, flags = ENTRY.unpack(
                library.read(at, ENTRY.size)
            )
            if kind in (PTX, MACHINE):
                release = _release(major, minor) if kind == PTX else ()
                codes.append(Code(number, SUFFIXES.get(flags >> 20 & 3, ""), release))
            at += max(header, ENTRY.size) + size
        files += [codes] if codes else []
        at = end
    return files
