"""CMake and `explain` each work out which library would load. The real loader is the judge."""

import os
import re
import sys

from opbuilder._diagnose import linker
from support import mocks
from support.project import run

RPATH, RUNPATH = "-Wl,--disable-new-dtags,-rpath,", "-Wl,--enable-new-dtags,-rpath,"

# libtop needs libmiddle, in a/, which needs libend, in a/ and b/. For each case: the options of
# the first two, and the folder whose libend loads.
CASES = {
    "own RPATH": (RPATH + "$ORIGIN/a", RPATH + "$ORIGIN/../b", "b"),
    "own RUNPATH": (RPATH + "$ORIGIN/a", RUNPATH + "${ORIGIN}/../b", "b"),
    "the first folder": (RPATH + "$ORIGIN/a", RUNPATH + "/nowhere:$ORIGIN/../b:$ORIGIN", "b"),
    "an inherited RPATH": (RPATH + "$ORIGIN/b:$ORIGIN/a", "", "b"),
    "a RUNPATH is not inherited": (RUNPATH + "$ORIGIN/a", "", None),
    "a RUNPATH ends inheritance": (RPATH + "$ORIGIN/a", RUNPATH + "/nowhere", None),
    "another machine's": (RPATH + "$ORIGIN/a", RPATH + "$ORIGIN/../foreign:$ORIGIN", "a"),
    "nowhere": (RPATH + "$ORIGIN/only", "", None),
}


# CMake follows a libtorch for a program whose own RPATH is yet to be set, so it lets any folder be
# inherited. What is then missing after all is caught after the link.
LENIENT = {"a RUNPATH is not inherited": "a", "a RUNPATH ends inheritance": "a"}


def tops(folder):
    """Makes each case's libraries."""
    end = mocks.library(folder / "libend.so")
    for number, (top_option, middle_option, _) in enumerate(CASES.values()):
        root = folder / str(number)
        for name in ("a", "b", "foreign"):
            copy = mocks.library(root / name / end.name)
        copy.write_bytes(copy.read_bytes()[:18] + b"\x15\0" + copy.read_bytes()[20:])
        for name in ("only", "a"):
            middle = mocks.library(root / name / "libmiddle.so", "", end, *middle_option.split())
        yield mocks.library(root / "libtop.so", "", middle, top_option)


def folders_of_end(listings):
    ends = [re.search(r"/(\w+)/libend\.so", listing) for listing in listings]
    return {case: end and end[1] for case, end in zip(CASES, ends, strict=True)}


def by_python(top):
    process = linker.Process(linker.read(os.path.realpath(sys.executable)), [], [])
    process.load(linker.read(str(top)), str(top))
    return " ".join(library.path for library in process.scope)


def test_they_agree(cpu, folder, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    files = list(tops(folder))
    expected = {case: end for case, (_, _, end) in CASES.items()}
    assert folders_of_end(run("ldd", top).ok().output for top in files) == expected
    assert folders_of_end(map(by_python, files)) == expected

    calls = "".join(
        f'_opbuilder_elf_closure(files{at} missing [[{top}]] "")\nshow(files{at})\n'
        for at, top in enumerate(files)
    )
    result = cpu.write(f"find_package(OpBuilder REQUIRED)\n{calls}").configure().ok()
    by_cmake = [result.value(f"files{at}") for at in range(len(files))]
    assert folders_of_end(by_cmake) == expected | LENIENT
