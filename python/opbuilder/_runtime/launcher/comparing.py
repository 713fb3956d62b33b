"""OPBUILDER_TRIM=COMPARE: compiles a source both ways, and lists what differs."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from .. import symbols
from . import trimming
from .job import Job
from .tools import Tools

#: What a compiler inlines depends on all that it has seen, and decides which symbols are left.
NO_INLINING = ["-O1", "-fno-inline", "-g0"]
#: Nvcc names what is private to a file with digests that hold its process's number.
PRIVATE = re.compile(
    r"\d*(_INTERNAL|_GLOBAL__N_|__nv_static_\d+_)_?[0-9a-f]{8}_\w+?_[0-9a-f]{8}(_\d+)?"
)
#: In PTX. It spells those names as lists of bytes.
DEBUG_SECTION = re.compile(r"\.section\s+\.debug_\w+\s*\{[^}]*\}")
#: GCC evaluates such a call at compile time only if unrelated code has instantiated it earlier.
STANDARD_CONSTRUCTOR = re.compile(r"_ZN(St|9__gnu_cxx).*C[12][EI]")


def _facts(folder: Path) -> list[str]:
    facts = []
    for symbol in symbols.read(folder / "object.o"):
        if symbol.is_defined and STANDARD_CONSTRUCTOR.match(symbol.name):
            continue
        if symbol.is_global:
            facts.append(f"{'exports' if symbol.is_defined else 'imports'} {symbol.name}")
        elif symbol.name.startswith("_GLOBAL__sub_I"):
            facts.append("runs code when it is loaded")
    facts.sort()
    for file in sorted(folder.glob("*.ptx")):
        facts += DEBUG_SECTION.sub("", file.read_text(errors="replace")).splitlines()
    return [PRIVATE.sub("private", fact) for fact in facts]


def changes(whole: list[str], trimmed: list[str]) -> list[str]:
    # Not difflib, whose time is quadratic in the repeated lines that PTX is full of.
    if whole == trimmed:
        return []
    before, after = Counter(whole), Counter(trimmed)
    lines = [f"-{line}" for line in before - after] + [f"+{line}" for line in after - before]
    return lines or ["The lines of its PTX are in another order."]


def differences(job: Job, tools: Tools, trimmer: str) -> list[str] | None:
    """None unless it compiles both ways."""
    with tempfile.TemporaryDirectory() as name:
        facts = []
        for way in ("whole", "trimmed"):
            folder = Path(name, way)
            folder.mkdir()
            flags = NO_INLINING
            if job.is_nvcc:
                flags = [f"-Xcompiler={','.join(flags)}", "--keep", "--keep-dir", str(folder)]
                flags += ["-O1"] * (not any(re.match(r"-O\d|--optimize", w) for w in job.flags))
            words = job.with_output(folder / "object.o").with_depfile(f"{folder}/object.d").words
            other = Job([*words, *flags])
            if way == "whole":
                done = subprocess.run(other.words, capture_output=True)
            else:
                done = trimming.attempt(other, tools, trimmer)
            if done.returncode:
                return None
            facts.append(_facts(folder))
    return changes(facts[0], facts[1])
