"""Launches the C++ compiler, or for a SYCL source icpx, with HOST for the source's host code.

Usage: sycl.compile ICPX HOST CXX [LAUNCHER...] CXX ARGUMENT...

A SYCL source has -D_OPBUILDER_SYCL among its arguments. Its C++ flags come before that, and those
for icpx after it. Each compiler also gets those of the other that change how the source reads.
"""

from __future__ import annotations

import itertools
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import includes
from ..command import exit_status

MARK = "-D_OPBUILDER_SYCL="
WITH_VALUE = ("-D", "-U", "-I", "-isystem", "-idirafter", "-iquote", "-include", "-imacros")
FOR_BOTH = re.compile(
    r"-([DUI]|i(system|dirafter|quote|nclude|macros)|std=|O[0-3sg]?$|g[0-3]?$|w$)"
    r"|-f(PIC|(no-)?(exceptions|rtti|(un)?signed-char|short-enums))$"
)
#: The value after one of these is another tool's flag, whatever it looks like.
PASSES_ON = re.compile(r"-X(s|sycl-target-[-=\w]+|clang|linker|assembler|preprocessor)|-mllvm")


def for_both(flags: Sequence[str]) -> Iterator[str]:
    rest = iter(flags)
    for flag in rest:
        if flag in WITH_VALUE:
            yield from (flag, next(rest, ""))
        elif PASSES_ON.fullmatch(flag):
            next(rest, "")
        elif FOR_BOTH.match(flag):
            yield flag


def take_files(words: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The flags, and by option what CMake's rule adds to them."""
    flags, files, rest = [], {}, iter(words)
    for word in rest:
        if word in ("-c", "-o", "-x", "-MT", "-MF"):
            files[word] = next(rest, "")
        elif word != "-MD":
            flags.append(word)
    return flags, files


def demote_other_sycl() -> list[str]:
    """Takes a sourced oneAPI, which may be another, out of the variables that come before the
    headers of icpx. Returns flags that keep its other headers within reach."""
    flags = []
    for name in filter(os.environ.get, ("CPATH", "CPLUS_INCLUDE_PATH")):
        folders = os.environ.pop(name).split(os.pathsep)
        rivals = [
            f for f in folders if any(Path(f, sub, "sycl.hpp").exists() for sub in ("sycl", ""))
        ]
        if rest := [folder for folder in folders if folder not in rivals]:
            os.environ[name] = os.pathsep.join(rest)
        flags += [f"-idirafter{folder}" for folder in rivals]
    return flags


def merge_depfiles(depfile: Path, of_host: Path, target: str) -> None:
    """Host code may have includes of its own. Icpx has deleted the files that it generated."""
    names = includes.read_depfile(depfile)
    if of_host.exists():
        names += filter(os.path.exists, includes.read_depfile(of_host))
    includes.write_depfile(depfile, target, list(dict.fromkeys(names)))


def compile_sycl(icpx: str, host: str, arguments: list[str]) -> int:
    flags, files = take_files(arguments)
    at = next(at for at, flag in enumerate(flags) if flag.startswith(MARK))
    cxx_flags, sycl_flags = flags[:at] + demote_other_sycl(), flags[at + 1 :]
    command = [icpx, *for_both(cxx_flags), *sycl_flags]
    of_host = [host, *cxx_flags, *for_both(sycl_flags)]
    script, hosts_depfile = (Path(f"{files['-o']}.{end}").absolute() for end in ("host", "host.d"))
    if depfile := files.get("-MF"):
        command += "-MD", "-MF", depfile
        of_host += "-MD", "-MF", str(hosts_depfile)
    if "-fsycl-unnamed-lambda" in sycl_flags:
        # Only icpx can name those in host code, and torch does not load its support libraries.
        command.append("-no-intel-lib")
    else:
        # A script, since each release of icpx splits the host's options in its own way. It also
        # puts our include folders before the one of icpx, which may be a whole conda prefix's.
        script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(of_host)} "$@"\n'))
        script.chmod(0o755)
        command.append(f"-fsycl-host-compiler={script}")
    try:
        status = subprocess.call([*command, "-x", "c++", "-c", files["-c"], "-o", files["-o"]])
        if depfile and not status:
            merge_depfiles(Path(depfile), hosts_depfile, files["-o"])
    finally:
        script.unlink(missing_ok=True)
        hosts_depfile.unlink(missing_ok=True)
    return exit_status(status)


def main(icpx: str, host: str, cxx: str, *command: str) -> int:
    if not any(word.startswith(MARK) for word in command):
        os.execvp(command[0], command)
    # Other launchers would not know what icpx reads and writes.
    after = command[command.index(cxx) + 1 :]
    return compile_sycl(icpx, host, [*itertools.dropwhile(lambda word: word[0] != "-", after)])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
