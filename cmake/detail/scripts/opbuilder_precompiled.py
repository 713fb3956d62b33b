"""One precompiled header in the cache: whether it is still good, and how it is written."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import opbuilder_cache as cache
from opbuilder_includes import read_depfile, shadows_are_unchanged, watch_shadows

PLUGIN = Path(__file__).with_name("instantiate_plugin.cpp")
# Collecting garbage would touch every page of the header, for a few percent of the memory.
GCC_NO_COLLECTING = ["--param=ggc-min-heapsize=3000000"]
TOOL_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH")


def stamp(path: str | Path) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_mtime_ns, status.st_size]


class Precompiled(NamedTuple):
    root: str
    limit: int
    gcc: bool
    # The compiler and its flags. Those under `views` name a build folder's view of headers.
    command: list[str]
    views: str
    headers: list[str]

    @property
    def folder(self) -> Path:
        """The same for every build folder, since a view's name is a digest of what it shows."""
        command = [word.replace(self.views, "") for word in self.command]
        variables = [os.environ.get(name) for name in TOOL_VARIABLES]
        command += map(os.path.realpath, self.own_folders)
        facts = [command, self.headers, variables, stamp(self.command[0]), stamp(__file__)]
        name = Path(self.headers[-1]).stem
        digest = hashlib.sha256(json.dumps(facts).encode()).hexdigest()
        return Path(self.root, "headers", f"{name}-{digest[:16]}")

    @property
    def own_folders(self) -> list[str]:
        """The project's include folders."""
        return [w[2:] for w in self.command if w.startswith("-I") and self.views not in w]

    @property
    def flags(self) -> list[str]:
        """What makes a compile use it."""
        return ["-include", str(self.folder / "opening.h"), *(GCC_NO_COLLECTING * self.gcc)]

    def inputs(self) -> list[str] | None:
        """The headers that it was made from, or None if it is missing, stale or damaged."""
        folder = self.folder
        try:
            manifest = json.loads((folder / "manifest.json").read_text())
            stamps = {**manifest["inputs"], **manifest["outputs"]}
            unchanged = all(stamp(path) == old for path, old in stamps.items())
            if unchanged and shadows_are_unchanged(manifest["shadows"]):
                return None if cache.open_to_all(folder) else list(manifest["inputs"])
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return None

    def discard(self) -> None:
        """Stops its use for a day, after it failed a source that compiles without it."""
        with cache.locked(self.folder, wait=True):
            shutil.rmtree(self.folder, ignore_errors=True)
            (cache.make_folder(self.folder) / "failed").touch()

    def start_writing(self) -> None:
        """Writes it in a process that outlives this build, unless that was seen to be useless."""
        failed = stamp(self.folder / "failed")
        failed_today = failed and time.time_ns() - failed[0] < 86400 * 10**9
        if failed_today or shutil.disk_usage(self.root).free < 5 << 30:
            return
        subprocess.Popen(
            [sys.executable, "-S", "-B", __file__, json.dumps(self)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def write(self) -> None:
        folder = self.folder
        # One at a time, as each takes up to 3 GB of memory.
        with (
            cache.locked(folder.with_name("writer"), wait=False) as alone,
            cache.locked(folder, wait=False) as held,
        ):
            if not (alone and held) or self.inputs() is not None:
                return
            shutil.rmtree(folder, ignore_errors=True)
            header = cache.make_folder(folder) / "opening.h"
            text = "".join(f"#include <{name}>\n" for name in self.headers)
            header.write_text(text + "extern int _opbuilder_end_of_header;\n")

            output, depfile = folder / "opening.h.gch", folder / "opening.d"
            command = [self._with_own_view(word, folder) for word in self.command]
            command += ["-x", "c++-header", str(header), "-o", str(output), "-MD", f"-MF{depfile}"]
            for flags in (self._instantiating_flags(folder), []):
                run = [*command, *flags, *(GCC_NO_COLLECTING * self.gcc)]
                if subprocess.run(run).returncode == 0:
                    break
            else:
                output.unlink(missing_ok=True)
                (folder / "failed").touch()
                return
            inputs = {os.path.realpath(path) for path in read_depfile(depfile)}
            inputs.discard(os.path.realpath(header))
            manifest = {
                "inputs": {path: stamp(path) for path in sorted(inputs)},
                "shadows": watch_shadows(self.own_folders, inputs),
                "outputs": {str(path): stamp(path) for path in (header, output)},
            }
            (folder / "manifest.json").write_text(json.dumps(manifest))
        cache.prune(Path(self.root), self.limit)

    def _with_own_view(self, word: str, folder: Path) -> str:
        """Copies the view that a flag names, since its build folder may go first."""
        before, found, rest = word.partition(self.views + os.sep)
        if not found:
            return word
        view = Path(rest).parts[0]
        if not (folder / view).exists():
            shutil.copytree(Path(self.views, view), folder / view, symlinks=True)
        return f"{before}{folder / rest}"

    def _instantiating_flags(self, folder: Path) -> list[str]:
        if not self.gcc:
            return ["-fpch-instantiate-templates"]
        plugin = folder / "instantiate.so"
        subprocess.run([self.command[0], "-shared", "-fPIC", PLUGIN, "-o", plugin])
        return [f"-fplugin={plugin}"]


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    os.umask(os.umask(0) | 0o002)
    Precompiled(*json.loads(sys.argv[1])).write()
