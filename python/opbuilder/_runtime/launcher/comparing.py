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
SECTIONS = ["-ffunction-sections", "-fdata-sections"]
#: Nvcc names what is private to a file with digests that hold its process's number.
PRIVATE = re.compile(
    r"\d*(_INTERNAL|_GLOBAL__N_|__nv_static_\d+_)_?[0-9a-f]{8}_\w+?_[0-9a-f]{8}(_\d+)?"
)
#: In PTX. It spells those names as lists of bytes.
DEBUG_SECTION = re.compile(r"\.section\s+\.debug_\w+\s*\{[^}]*\}")
#: GCC evaluates such a call at compile time only if unrelated code has instantiated it earlier.
STANDARD_CONSTRUCTOR = re.compile(r"_ZN(St|9__gnu_cxx).*C[12][EI]")


def _linked(file: Path, shared: set[str], compiler: str) -> Path:
    """Without the inline code that nothing uses, unless it is `shared`, or the linker cannot tell.

    Headers alone can make a compiler emit some: pybind11's give a vtable, and all that it calls.
    """
    defined = (symbol for symbol in symbols.read(file) if symbol.is_defined and symbol.is_global)
    roots = [each.name for each in defined if each.binding == symbols.STRONG or each.name in shared]
    script, linked = file.with_name("roots.ld"), file.with_name("linked.o")
    script.write_text("".join(f'EXTERN("{name}")\n' for name in roots))
    command: list[str | Path] = [compiler, "-r", "-nostdlib", "-Wl,--gc-sections", script, file]
    done = subprocess.run([*command, "-o", linked], capture_output=True)
    return file if done.returncode else linked


def _facts(file: Path) -> list[str]:
    facts, referenced = [], symbols.referenced(file)
    for symbol in symbols.read(file):
        if symbol.name.startswith("_GLOBAL__sub_I"):
            facts.append("runs code when it is loaded")
        elif not symbol.is_defined and symbol.name in referenced:
            facts.append(f"imports {symbol.name}")
        elif symbol.is_defined and symbol.is_global and not STANDARD_CONSTRUCTOR.match(symbol.name):
            facts.append(f"exports {symbol.name}")
    facts.sort()
    for ptx in sorted(file.parent.glob("*.ptx")):
        facts += DEBUG_SECTION.sub("", ptx.read_text(errors="replace")).splitlines()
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
        objects = []
        for way in ("whole", "trimmed"):
            folder = Path(name, way)
            folder.mkdir()
            flags = NO_INLINING + SECTIONS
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
            objects.append(folder / "object.o")
        shared = {symbol.name for symbol in symbols.read(objects[1])}
        return changes(*(_facts(_linked(file, shared, tools.compiler)) for file in objects))
