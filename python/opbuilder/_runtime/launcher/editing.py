"""Makes the next compile of an edited source shorter, with two files that lie beside its object.

One is the larger functions of pybind11, compiled. The other is the trimmed headers that the source
opens with, precompiled. Each is named for what it was made of, so it serves until that changes.
"""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .steps import Done, in_turn, is_gcc, run
from .tools import digest, stamp

#: The trimmer writes it after the headers that the source opens with.
END_OF_HEADERS = b"\n#pragma opbuilder\n"
#: The flags of a line marker that enter and leave a file. The two halves could not nest them.
NESTING = re.compile(rb'(?m)^(# \d+ ".*") [12]')


class Edit:
    def __init__(self, flags: list[str], output: str, trimmer: str) -> None:
        self.flags, self.output, self.trimmer = flags, output, trimmer

    def _place(self, kind: str, text: bytes) -> Path:
        compiler = stamp(shutil.which(self.flags[0]) or "")
        return Path(f"{self.output}.{kind}-{digest(text, self.trimmer, compiler, *self.flags)}")

    def _make(self, place: Path, draft: Path, make: Callable[[], Done]) -> Done | None:
        """Returns the failure, if there is one."""
        if place.exists():
            return None
        if (done := make()).returncode:
            return done
        for old in glob.glob(glob.escape(str(place).rpartition("-")[0]) + "-*"):
            os.unlink(old)
        draft.replace(place)
        return None

    def _own_code(self, text: Path, output: str | Path, pool: ThreadPoolExecutor) -> Done:
        headers, found, own = text.read_bytes().partition(END_OF_HEADERS)
        text.write_bytes(headers + b"\n" * bool(found) + own)
        if not found or not is_gcc(self.flags[0]):
            return run([*self.flags, text, "-o", output])
        place, draft = self._place("headers", headers), text.with_name("headers.gch")
        if place.exists() and not re.search(r'["\\\n]', str(place)):
            rest = text.with_name("rest.ii")
            start = os.fsencode(f'#pragma GCC pch_preprocess "{place}"\n')
            rest.write_bytes(start + NESTING.sub(rb"\1", own))
            done = run([*self.flags, rest, "-o", output])
            if not done.returncode:
                return done
            # If the source has the error, the whole compile will say so soon enough.
            if b"PCH" not in done.stderr and b"precompiled" not in done.stderr:
                return done
            place.unlink()
        opening = text.with_name("headers.ii")
        opening.write_bytes(headers + b"\n")
        command: list[str | Path] = [*self.flags, "-w", "-fpreprocessed", "-x", "c++-header"]
        pool.submit(self._make, place, draft, lambda: run([*command, opening, "-o", draft]))
        return run([*self.flags, text, "-o", output])

    def compile(self, text: Path, pybind: Path) -> Done:
        """`pybind` exists if the trimmer has moved anything to it."""
        with ThreadPoolExecutor() as pool:
            if not pybind.exists():
                return self._own_code(text, self.output, pool)
            place, draft = self._place("pybind", pybind.read_bytes()), pybind.with_suffix(".o")
            steps: list[list[str | Path]] = [[self.trimmer, pybind, pybind]]
            steps.append([*self.flags, "-w", pybind, "-o", draft])
            pending = pool.submit(self._make, place, draft, lambda: in_turn(*steps))
            own = text.with_suffix(".o")
            done = self._own_code(text, own, pool)
            if failure := done if done.returncode else pending.result():
                return failure
            joined = run([self.flags[0], "-r", "-nostdlib", own, place, "-o", self.output])
            return joined if joined.returncode else done
