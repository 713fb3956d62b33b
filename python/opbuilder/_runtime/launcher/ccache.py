"""Runs a compile through ccache, which calls the launcher again if it has no such object."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .. import cache, entries
from ..command import NVCC_VARIABLES, spelt_out
from ..foreign.plan import PROJECT
from ..includes import read_depfile, write_depfile
from . import steps
from .job import Job, Settings
from .tools import COMPILER, Tools, digest, stamp
from .trimming import host_compiler

#: Names a folder whose name differs from one build to the next.
TEMPORARY = "_OPBUILDER_TEMPORARY"


def _own_folder(settings: Settings) -> dict[str, str]:
    entry = Path(settings.cache, "objects", "ccache-1")
    if not entry.exists():
        with entries.locked(entry, wait=True):
            cache.make_folder(entry)
    if cache.open_to_all(entry):
        raise PermissionError(entry)
    cache.touch(entry)
    limit = cache.parse_size(settings.limit or cache.DEFAULT_LIMIT) // 2
    return {
        "CCACHE_DIR": str(entry),
        "CCACHE_MAXSIZE": f"{limit >> 10 or 1}Ki",
        "CCACHE_UMASK": "002",
    }


def _moving_project() -> Path | None:
    """The project, if it has been unpacked to where it will not be next time."""
    project = Path(os.environ.get(PROJECT, "/")).resolve()
    temporary = Path(os.environ.get(TEMPORARY) or tempfile.gettempdir()).resolve()
    # A user's own folder keeps its absolute paths, which __FILE__ and debuggers show.
    is_pips = (
        any(part.startswith("pip-") for part in project.parts) or (project / "PKG-INFO").exists()
    )
    return project if is_pips and project.is_relative_to(temporary) else None


def _from_anywhere(job: Job) -> Job | None:
    """The same command, if it can run in another folder. CMake's can."""
    job = Job(spelt_out(job.words)).with_output(os.path.abspath(job.output))
    job = job.with_depfile(os.path.abspath(job.depfile))
    target = job.value("-MT")
    values = (word.removeprefix("-I").rpartition("=")[2] for word in job.words if word != target)
    return None if any(v and not os.path.isabs(v) and os.path.exists(v) for v in values) else job


def run(job: Job, settings: Settings, program: str, launcher: list[str]) -> int | None:
    """`program` is the user's launcher, with their configuration, or else "" for ours.

    None if ccache itself has failed, as it may where its folder is read-only or full.
    """
    tools, compiler = Tools(settings), shutil.which(job.words[0]) or job.words[0]
    compilers = [compiler, *[host_compiler(job)] * job.is_nvcc]
    facts = [*map(stamp, compilers), settings.trim, tools.version]
    facts += (os.environ.get(name, "") for name in NVCC_VARIABLES if job.is_nvcc)
    project = _moving_project()
    # Ccache knows the headers that were read, but not that a new one would now be found first.
    inside = os.path.join(project, "") if project else "\0"
    facts += (os.path.abspath(path or "/").removeprefix(inside) for _, path in job.own_includes)
    kind = "nvcc" if job.is_nvcc else "clang" if "clang" in os.path.realpath(compiler) else "gcc"
    variables = {
        "CCACHE_COMPILERTYPE": kind,
        "CCACHE_COMPILERCHECK": f"string:{digest(*facts)}",
        # A miss then costs no second run of the preprocessor.
        "CCACHE_DEPEND": "1",
        "_OPBUILDER_UNCACHED": shlex.join([*launcher, job.words[0]]),
        steps.CCACHE: "" if "CCACHE_DISABLE" in os.environ else program or settings.ccache,
    }
    if not program and "CCACHE_DIR" not in os.environ:
        variables.update(_own_folder(settings))
    script = tools.script("compiler", COMPILER)
    if not os.access(script, os.X_OK):
        return None

    depfile = job.depfile or f"{job.output}.ccache.d"
    asked, folder = job.with_depfile(depfile), None
    if project:
        variables.update(CCACHE_BASEDIR=str(project), CCACHE_NOHASHDIR="1")
        # Paths are then taken from the current folder, which must move with them.
        if not Path.cwd().is_relative_to(project) and (moved := _from_anywhere(asked)):
            asked, folder = moved, project
    command = [program or settings.ccache, script, *asked.words[1:]]
    environment = {**os.environ, **variables}
    done = subprocess.run(
        command, env=environment, cwd=folder, close_fds=False, stderr=subprocess.PIPE
    )
    status = done.returncode
    if status and steps.CCACHES_ERROR.search(done.stderr):
        return None
    sys.stderr.buffer.write(done.stderr)
    if not job.depfile:
        Path(depfile).unlink(missing_ok=True)
    elif folder and not status:
        files = [os.path.normpath(folder / name) for name in read_depfile(Path(depfile))]
        write_depfile(Path(depfile), job.value("-MT") or job.output, files)
    return status
