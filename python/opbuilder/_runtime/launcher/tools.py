"""The trimmer, which is built on first use, and what is known not to work with it."""

from __future__ import annotations

import contextlib
import hashlib
import os
import platform
import subprocess
import time
from pathlib import Path

from .. import cache, entries
from .job import TORCH, Job, Settings

FOLDER = Path(__file__).parent
DAY = 86400

#: Nvcc's host compiler. Nvcc names the output last.
HOST_COMPILER = b"""#!/bin/sh
"$_OPBUILDER_HOST_COMPILER" "$@" || exit
for file do :; done
case " $* " in
  *" -D__CUDA_ARCH__="*" -E "*" -o "*".ii ") exec "$_OPBUILDER_TRIMMER" "$file" "$file" --device ;;
  *" -E "*" -o "*".ii ") exec "$_OPBUILDER_TRIMMER" "$file" "$file" ;;
esac
"""
#: What ccache takes for the compiler.
COMPILER = b"""#!/bin/sh
eval "exec $_OPBUILDER_UNCACHED" '"$@"'
"""


def stamp(path: str) -> str:
    status = os.stat(path)
    return f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns}"


def digest(*parts: str | bytes) -> str:
    return hashlib.sha256(b"\0".join(map(os.fsencode, parts))).hexdigest()[:24]


class Tools:
    """One entry of the cache, or else of the build's own folder."""

    def __init__(self, settings: Settings) -> None:
        self.compiler = settings.compiler
        sources = sorted([*FOLDER.glob("trimmer/*"), *FOLDER.glob("*.py")])
        self.version = digest(*(path.read_bytes() for path in sources))
        name = "trimmer-" + digest(self.version, platform.machine(), stamp(self.compiler))
        self.folder = Path(settings.work, "tools", name)
        if settings.cache:
            shared = Path(settings.cache, "tools", name)
            with contextlib.suppress(OSError):
                is_usable = os.access(cache.make_folder(shared.parent), os.W_OK) or shared.exists()
                if is_usable and not cache.open_to_all(shared / "trimmer"):
                    self.folder = shared
        cache.touch(self.folder)

    def script(self, name: str, text: bytes) -> str:
        path = self.folder / name
        if not path.exists():
            with entries.locked(self.folder, wait=True):
                cache.write_whole(cache.make_folder(self.folder) / name, text, 0o755)
        return str(path)

    def trimmer(self) -> str | None:
        """None where the compiler's programs do not run on this machine."""
        path = self.folder / "trimmer"
        if not path.exists():
            with entries.locked(self.folder, wait=True):
                if not path.exists() and not self._is_marked("unbuilt"):
                    self._build(cache.make_folder(self.folder) / f"draft-{os.urandom(8).hex()}")
        return str(path) if path.exists() else None

    def _build(self, draft: Path) -> None:
        source = FOLDER / "trimmer" / "main.cpp"
        command: list[str | Path] = [self.compiler, "-std=c++17", "-O1", source, "-o", draft]
        done = subprocess.run(command, capture_output=True, umask=0o022)
        try:
            # That is how it ends when it has no arguments.
            if subprocess.run([draft], capture_output=True).returncode == 2:
                draft.replace(self.folder / "trimmer")
                return
        except OSError:
            pass
        draft.unlink(missing_ok=True)
        self._mark("unbuilt", done.stderr)

    def _is_marked(self, name: str, seconds: float = DAY) -> bool:
        mark = self.folder / "failures" / name
        return mark.exists() and time.time() - mark.stat().st_mtime < seconds

    def _mark(self, name: str, reason: bytes) -> None:
        cache.write_whole(cache.make_folder(self.folder / "failures") / name, reason[:20_000])

    def _names(self, job: Job) -> list[str]:
        """By the source's text, as pip moves it; by its path, as it is edited; by its folder."""
        source = Path(job.sources[0]).absolute()
        torch = [stamp(path) for name, path in job.own_includes if path and name.startswith(TORCH)]
        keys = source.read_bytes(), str(source), str(source.parent)
        return [digest(key, job.words[0], *torch[:1]) for key in keys]

    def has_failed(self, job: Job) -> bool:
        text, *paths = self._names(job)
        return self._is_marked(text, 365 * DAY) or any(map(self._is_marked, paths))

    def remember_failure(self, job: Job, reason: bytes, whole_folder: bool) -> None:
        for name in self._names(job)[: 2 + whole_folder]:
            self._mark(name, os.fsencode(job.sources[0]) + b"\n" + reason)
