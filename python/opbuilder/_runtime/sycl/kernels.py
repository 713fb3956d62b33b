"""Which kernels a link holds. In a process, SYCL runs the first kernel of each name that it met."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from ..symbols import sections

DEVICE_CODE = b"__CLANG_OFFLOAD_BUNDLE__sycl-"
#: The runtime's own kernels are the same everywhere, and a wrapper repeats the kernel in it.
KERNEL = re.compile(r"_ZTS(?!.*(__usm|__sycl_service_kernel__|_kernel_wrapper|RoundedRange))\w+")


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
