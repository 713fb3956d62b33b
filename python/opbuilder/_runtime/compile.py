"""Launches a C++ compile, with a precompiled header for the source's opening torch headers.

Usage: compile SETTINGS COMPILER ARGUMENT...

The header is only ever a shortcut. A compile that fails with it is repeated without it, so the
user sees the real errors, and nothing fails that would have compiled.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from . import cache, entries
from .includes import precompilable, read_depfile, write_depfile
from .precompiled import Precompiled, stamp

PER_SOURCE = ("-o", "-c", "-MF", "-MT")
# These put text before the source's own first line, or hide flags from us.
UNFIT = ("-include", "-imacros", "-iquote", "--include", "@", "-fmodule", "-Wp,", "-Xclang")


def split(command: list[str]) -> tuple[list[str], dict[str, str]]:
    """Separates what sources share from what names this one's files and module."""
    shared, own = [], {}
    words = iter(command)
    for word in words:
        if word in PER_SOURCE:
            own[word] = next(words)
        elif word != "-MD" and not word.startswith("-DTORCH_EXTENSION_NAME="):
            shared.append(word)
    return shared, own


def compile_with(header: Precompiled, command: list[str], own: dict[str, str]) -> bool:
    """Whether the header exists, and the source compiled with it."""
    inputs = header.inputs()
    if inputs is None and os.path.exists(own["-o"]):
        # On a rebuild it may be half written, and then the wait is shorter than a compile.
        with entries.locked(header.folder, wait=True):
            inputs = header.inputs()
    if inputs is None:
        return False
    cache.touch(header.folder)
    result = subprocess.run([*command, *header.flags], stderr=subprocess.PIPE)
    if result.returncode != 0:
        return False
    sys.stderr.buffer.write(result.stderr)
    # The build tool must watch the real headers, and not the cache.
    depfile = Path(own["-MF"])
    files = [name for name in read_depfile(depfile) if not name.startswith(str(header.folder))]
    write_depfile(depfile, own["-MT"], [*files, *inputs])
    return True


def main(settings: dict[str, Any], command: list[str]) -> int:
    shared, own = split(command)
    limit = cache.parse_size(settings["limit"] or cache.DEFAULT_LIMIT)
    header = Precompiled(settings["cache"], limit, settings["gcc"], shared, settings["views"], [])
    if len(own) == len(PER_SOURCE) and not any(word.startswith(UNFIT) for word in shared):
        header.headers.extend(precompilable(Path(own["-c"]), [*map(Path, header.own_folders)]))
    if not header.headers:
        os.execvp(command[0], command)

    if header.gcc and settings["reloads"]:
        # GCC would optimise every virtual function in torch's headers, in case one is called.
        # With or without the header, so that the code is the same. The user's own flag wins.
        for words in (command, header.command):
            words.insert(1, "-fno-devirtualize")
    existed, source = False, stamp(own["-c"])
    try:
        if not cache.open_to_all(Path(header.root)):
            if compile_with(header, command, own):
                return 0
            existed = header.inputs() is not None
            affordable = settings["spare_memory"] and limit >= 2 << 30
            wanted = settings["eager"] or os.path.exists(own["-o"])
            if wanted and affordable and not existed and header.is_worth_writing():
                if settings["reloads"]:
                    header.start_writing()
                else:
                    header.write()
                    if compile_with(header, command, own):
                        return 0
    except OSError:
        pass  # A read-only or full cache.

    status = subprocess.run(command).returncode
    if status == 0 and existed and stamp(own["-c"]) == source:
        header.discard()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2:]))
