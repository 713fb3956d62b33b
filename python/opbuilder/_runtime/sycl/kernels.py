"""Which kernels a link holds. In a process, SYCL runs the first kernel of each name that it met."""

from __future__ import annotations

import hashlib
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

DEVICE_CODE = b"__CLANG_OFFLOAD_BUNDLE__sycl-"
#: The runtime's own kernels are the same everywhere, and a wrapper repeats the kernel in it.
KERNEL = re.compile(r"_ZTS(?!.*(__usm|__sycl_service_kernel__|_kernel_wrapper|RoundedRange))\w+")


def sections(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The name and the content of each section of an ELF object."""
    start, count, names = struct.unpack_from("<Q12xHH", data, 0x28)
    header = struct.Struct("<I20xQQI20x")
    # With too many sections for the file's header, the first one has these numbers.
    _, _, many, far = header.unpack_from(data, start)
    rows = [header.unpack_from(data, start + 64 * at) for at in range(count or many)]
    table = rows[far if names == 0xFFFF else names][1]
    for name, offset, size, _ in rows:
        yield data[table + name : data.index(0, table + name)], data[offset : offset + size]


def digests(objects: Iterable[str]) -> dict[str, str]:
    """By kernel, a digest of its object's device code and of the functions that others export."""
    own, exported = dict[str, bytes](), set[bytes]()
    for path in objects:
        code, symbols = hashlib.sha256(), set[str]()
        for name, content in sections(Path(path).read_bytes()):
            if name.startswith(DEVICE_CODE):
                code.update(content)
            elif name == b".tgtsym":
                listed = content.decode(errors="replace").split("\0")
                symbols.update(symbol.partition(".")[2] for symbol in listed if symbol)
        own.update(dict.fromkeys(filter(KERNEL.fullmatch, symbols), code.digest()))
        if any(not symbol.startswith("_ZTS") for symbol in symbols):
            exported.add(code.digest())
    shared = b"".join(sorted(exported))
    return {name: hashlib.sha256(own[name] + shared).hexdigest()[:16] for name in sorted(own)}


def source(objects: Iterable[str]) -> str:
    """C++ that notes them in the binary's .comment section, where list_claims.cmake looks."""
    notes = (f"opbuilder-kernel:{name}={code}" for name, code in digests(objects).items())
    return "".join(f'__asm__(".ident \\"{note}\\"");\n' for note in notes)
