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

from . import MAIN, cache, entries, shadows
from .includes import include_folders, read_depfile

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
            if unchanged and shadows.is_unchanged(manifest["shadows"]):
                return (
                    None
                    if cache.open_to_all(*map(Path, manifest["outputs"]))
                    else list(manifest["inputs"])
                )
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return None

    def discard(self) -> None:
        """Stops its use for a day, after it failed a source that compiles without it."""
        with entries.locked(self.folder, wait=True):
            shutil.rmtree(self.folder, ignore_errors=True)
            (cache.make_folder(self.folder) / "failed").touch()

    def is_worth_writing(self) -> bool:
        failed = stamp(self.folder / "failed")
        failed_today = failed and time.time_ns() - failed[0] < 86400 * 10**9
        return not failed_today and shutil.disk_usage(self.root).free >= 5 << 30

    def start_writing(self) -> None:
        """Writes it in a process that outlives this build."""
        subprocess.Popen(
            [sys.executable, "-S", "-B", MAIN, "precompiled", json.dumps(self)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def write(self) -> None:
        folder = self.folder
        # One at a time, as each takes up to 3 GB of memory.
        with (
            entries.locked(folder.with_name("writer"), wait=False) as alone,
            entries.locked(folder, wait=False) as held,
        ):
            if alone and held and self.inputs() is None:
                shutil.rmtree(folder, ignore_errors=True)
                self._write_in(cache.make_folder(folder))
        entries.prune(Path(self.root), self.limit)

    def _write_in(self, folder: Path) -> None:
        header, output = folder / "opening.h", folder / "opening.h.gch"
        text = "".join(f"#include <{name}>\n" for name in self.headers)
        cache.write_whole(header, f"{text}extern int _opbuilder_end_of_header;\n".encode())
        outputs = {str(header): stamp(header)}
        started = outputs[str(header)][0]

        draft = folder / os.urandom(8).hex()
        command = [self._with_own_view(word, folder) for word in self.command]
        command += ["-x", "c++-header", str(header), "-o", str(draft), "-MD", f"-MF{draft}.d"]
        for flags in (self._instantiating_flags(folder), []):
            run = [*command, *flags, *(GCC_NO_COLLECTING * self.gcc)]
            if subprocess.run(run, capture_output=True, umask=0o022).returncode == 0:
                break
        else:
            draft.unlink(missing_ok=True)
            (folder / "failed").touch()
            return

        named = set(read_depfile(Path(f"{draft}.d"))) - {str(header)}
        inputs = {path: stamp(path) for path in sorted(map(os.path.realpath, named))}
        searched = include_folders(command)
        names = shadows.names_of(named, searched)
        own = [path for path in searched if not path.startswith(str(folder))]
        watch = shadows.watch(own, names, started)
        outside = [path for path in inputs if not path.startswith(os.path.realpath(folder))]
        edited = any(os.stat(path).st_ctime_ns > started for path in outside)
        if edited or shadows.appeared_since(watch, started, inputs):
            draft.unlink()
            return
        outputs[str(output)] = stamp(draft)
        draft.replace(output)
        manifest = {"inputs": inputs, "shadows": watch, "outputs": outputs}
        cache.write_whole(folder / "manifest.json", json.dumps(manifest).encode())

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
        command: list[str | Path] = [self.command[0], "-shared", "-fPIC", PLUGIN, "-o", plugin]
        subprocess.run(command, capture_output=True, umask=0o022)
        return [f"-fplugin={plugin}"]


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    Precompiled(*json.loads(sys.argv[1])).write()
