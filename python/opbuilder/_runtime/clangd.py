"""Gives each entry of a build's compile_commands.json the arguments that Clang would need.

Usage: clangd DATABASE OUTPUT

Clang's tools prefer an entry's `arguments`. Its `command` stays the real one.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from . import cache
from .command import spelt_out

WITH_VALUE = ("-I", "-D", "-U", "-isystem", "-idirafter", "-iquote", "-include")
#: The flags that change how a source reads. With -fopenmp it would need Clang's omp.h.
KEPT = re.compile(
    r"-([IDU]|i(system|dirafter|quote)|std=|O[0-3s]$|m(arch=|avx|sse|fma|f16c|bmi|amx)|W(?![lpa],|error))"
    r"|-f(no-)?(exceptions|rtti|(un)?signed-char)$"
)
GCCS_OWN = re.compile(r".*/gcc/[^/]+/[^/]+/include(-fixed)?|.*/clang/[^/]+/include")


def _flags(words: list[str], folder: Path) -> list[str]:
    kept, rest = list[str](), iter(spelt_out(words, folder)[1:])
    for word in rest:
        # Nvcc's spelling.
        word = re.sub(r"^(-isystem)=", r"\1", word)
        if word in WITH_VALUE:
            kept += word, next(rest, "")
        elif KEPT.match(word):
            kept.append(word)
    return kept


def _for_cuda(words: list[str], facts: dict[str, Any], work: Path) -> list[str]:
    # Clang's own header includes it, and a toolkit may come without cuRAND.
    stand_ins = cache.make_folder(work / "clangd-include")
    (stand_ins / "curand_mtgp32_kernel.h").touch()
    newest = max(map(int, re.findall(r"compute_(\d+)", " ".join(words))), default=75)
    return [
        *("-xcuda", "--cuda-host-only", f"--cuda-gpu-arch=sm_{min(newest, 90)}"),
        # Clang would look for a toolkit only as NVIDIA's installer lays it out.
        *("-nocudainc", "-nocudalib", "-include", "__clang_cuda_runtime_wrapper.h"),
        *("-Xclang", f"-target-sdk-version={facts['cuda_version']}", "-Wno-unknown-cuda-version"),
        *(f"-isystem{folder}" for folder in facts["cuda"]),
        f"-idirafter{stand_ins}",
    ]


def _arguments(entry: dict[str, Any], facts: dict[str, Any], work: Path) -> list[str] | None:
    words = shlex.split(entry["command"])
    is_nvcc = "-forward-unknown-to-host-compiler" in words
    if not is_nvcc and not entry["file"].endswith((".cpp", ".cc", ".cxx", ".C", ".sycl")):
        return None
    arguments = ["clang++", *_flags(words, Path(entry["directory"])), "-Wno-unknown-warning-option"]
    for folder in (folder for folder in facts["system"] if not GCCS_OWN.fullmatch(folder)):
        arguments += "-stdlib++-isystem" if "/c++/" in folder else "-idirafter", folder
    if is_nvcc:
        arguments += _for_cuda(words, facts, work)
    elif entry["file"].endswith(".sycl"):
        arguments.append("-xc++")
    return [*arguments, "-c", entry["file"]]


def complete(database: Path, output: Path) -> None:
    """A build is no worse off without it."""
    work = database.with_name("_opbuilder")
    with contextlib.suppress(OSError, ValueError):
        facts = json.loads(os.fsdecode((work / "clangd.json").read_bytes()))
        entries = json.loads(os.fsdecode(database.read_bytes()))
        for entry in entries:
            if arguments := _arguments(entry, facts, work):
                entry["arguments"] = arguments
        cache.write_whole(output, os.fsencode(json.dumps(entries, indent=1, ensure_ascii=False)))


if __name__ == "__main__":
    complete(*map(Path, sys.argv[1:]))
