"""The SYCL code in a library, and whether it fits the runtime that torch loads."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .elf import Library

RUNTIME = re.compile(r"libsycl(?:-preview)?\.so\.\d+")
KINDS = {"spir64_gen": "machine code for Intel's GPUs", "spir64": "SPIR-V"}


def runtime_in(files: Iterable[str]) -> str:
    """The soname of the libsycl among those names or paths, or ""."""
    names = (RUNTIME.match(file.rpartition("/")[2]) for file in files)
    return next((name[0] for name in names if name), "")


def of_torch(torch: dict[str, Any]) -> str:
    runtime = runtime_in(torch.get("libraries") or ())
    return f"torch {torch['version']} " + (f"with {runtime}" if runtime else "without SYCL")


def code_in(library: Library) -> list[str]:
    section = "__CLANG_OFFLOAD_BUNDLE__sycl-{}".format
    return [words for kind, words in KINDS.items() if library.extent(section(kind))]


def lacks_device_link(library: Library) -> bool:
    """Icpx lists an object's kernels in one section, and only the device link registers them."""
    listed = library.extent(".tgtsym")
    has_kernels = b"._ZTS" in library.read(listed.start, len(listed))
    return has_kernels and "__sycl_register_lib" not in library.undefined
