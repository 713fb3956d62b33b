"""Launches a link, with one more object: the device code of its inputs, linked by icpx.

Usage: sycl.link SETTINGS LINKER ARGUMENT...
"""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..command import exit_status
from . import kernels

#: Starts the name of the section in which an object has its host part marked, until it is linked.
BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__host-"
ARCHIVE = b"!<arch>\n"


def inputs(words: Sequence[str]) -> Iterator[str]:
    for word in words:
        if word.startswith("@"):
            yield from inputs(shlex.split(os.fsdecode(Path(word[1:]).read_bytes())))
        elif word.endswith((".o", ".a")) and os.path.isfile(word):
            yield os.path.realpath(word)


def members(archive: bytes) -> Iterator[bytes]:
    """Each has a header of 60 bytes, with its size in decimal, and starts at an even offset."""
    at = len(ARCHIVE)
    while at + 60 <= len(archive):
        size = int(archive[at + 48 : at + 58])
        yield archive[at + 60 : at + 60 + size]
        at += 60 + size + size % 2


def device_objects(words: Sequence[str], folder: Path) -> Iterator[str]:
    """The device link of icpx takes no archives, so their objects are copied into `folder`."""
    for number, path in enumerate(dict.fromkeys(inputs(words))):
        data = Path(path).read_bytes()
        if data.startswith(ARCHIVE):
            for at, member in enumerate(members(data)):
                if member.startswith(b"\x7fELF") and BUNDLE in member:
                    (copy := folder / f"{number}-{at}.o").write_bytes(member)
                    yield str(copy)
        elif BUNDLE in data:
            yield path


def main(file: str, *command: str) -> int:
    settings, env = json.loads(os.fsdecode(Path(file).read_bytes())), dict(os.environ)
    if settings["ocloc"]:
        env["PATH"] = os.pathsep.join([os.path.dirname(settings["ocloc"]), *os.get_exec_path()])
    words, status = list(command), 0
    with tempfile.TemporaryDirectory(prefix="opbuilder-") as folder:
        if objects := list(device_objects(words, Path(folder))):
            linked = os.path.join(folder, "device.o")
            link = [settings["icpx"], *settings["flags"], *objects, "-o", linked]
            status = subprocess.call(link, env=env)
            (notes := Path(folder, "kernels.cpp")).write_text(kernels.source(objects), "utf-8")
            # Before the libraries, which define what it calls.
            at = words.index("-o")
            words[at:at] = linked, str(notes)
        status = status or subprocess.call(words)
    return exit_status(status)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
