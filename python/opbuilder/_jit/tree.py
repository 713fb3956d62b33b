"""One CMake build tree: configure, build and install."""

from __future__ import annotations

import json
import os
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

from .. import _cmake, _settings, _tools
from .._errors import BuildError
from .._paths import ROOT
from .._progress import Progress
from .._runtime import cache, probe
from .generate import generate
from .request import Extension, Project, Request


class CompileError(BuildError):
    """The user's code is at fault, and the tree is still good."""


class Tree:
    def __init__(self, request: Request, folder: Path, progress: Progress) -> None:
        self.request, self.folder, self.progress = request, folder, progress
        self.binary = folder / "build"
        self.env = self._environment()
        self.defer_trials = True
        self.options = [
            f"-DCMAKE_MAKE_PROGRAM={Path(_tools.find('ninja')).as_posix()}",
            f"-DPython3_EXECUTABLE={sys.executable}",
            f"-DOpBuilder_DIR={Path(ROOT, 'cmake').as_posix()}",
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
            "-D_OPBUILDER_JIT=ON",
        ]
        self.options.append(f"-D_OPBUILDER_BUILT_ONCE={request.ahead_of_time}")
        if isinstance(request, Project):
            self.source = Path(request.directory)
            if "CMAKE_TOOLCHAIN_FILE" not in self.env:
                name = "windows-conda" if os.name == "nt" else "conda"
                toolchain = Path(ROOT, "toolchains", f"{name}.cmake").as_posix()
                self.options.append(f"-DCMAKE_TOOLCHAIN_FILE={toolchain}")
            self.options += request.options
        else:
            self.source = folder / "source"
            # Torch's JIT reads neither CXXFLAGS nor its like.
            names = "CXX", "CUDA", "MODULE_LINKER", "EXE_LINKER"
            self.options += [f"-DCMAKE_{name}_FLAGS=" for name in names]
            self.options.append("-DCMAKE_BUILD_TYPE=")

    @staticmethod
    def _environment() -> dict[str, str]:
        import torch

        env = {**os.environ, "NINJA_STATUS": "[%f/%t] "}
        if "OPBUILDER_CACHE_DIR" in env:
            env["OPBUILDER_CACHE_DIR"] = str(_settings.cache_root())
        _cmake.show_package(env, torch.__file__)
        return env

    @property
    def record(self) -> dict[str, Any]:
        record: dict[str, Any] = json.loads(
            (self.binary / "opbuilder-environment.json").read_bytes()
        )
        return record

    def configure(self, choose_again: bool) -> None:
        try:
            self._configure(choose_again)
        except BuildError:
            if not self._trials_were_deferred():
                raise
            self._configure(choose_again=True)

    def _trials_were_deferred(self) -> bool:
        """If so, the next configure run makes them."""
        self.defer_trials = False
        return (self.binary / "_opbuilder" / "trials-deferred").exists()

    def _shortcuts(self) -> list[str]:
        """Options that spare a first build the trial compiles, and a second import of torch."""
        (self.binary / "_opbuilder" / "trials-deferred").unlink(missing_ok=True)
        report = self.folder / "probe.json"
        report.unlink(missing_ok=True)
        if not self.request.ahead_of_time:
            facts = {
                "python": probe.describe_python(),
                "torch": probe.describe_torch(may_fork=True),
            }
            report.write_text(json.dumps(probe.for_cmake({**facts, "state": "ok"})))
        defer = f"-D_OPBUILDER_DEFER_TRIALS={self.defer_trials}"
        return [defer, f"-D_OPBUILDER_CALLERS_REPORT={report.as_posix()}"]

    def _configure(self, choose_again: bool) -> None:
        self.progress.step = "configuring"
        if isinstance(self.request, Extension):
            generate(self.request, self.source)
        (self.binary / "opbuilder-environment.json").unlink(missing_ok=True)
        # Asks CMake which folders the compilers search by themselves.
        (cache.make_folder(self.binary / ".cmake/api/v1/query") / "toolchains-v1").touch()
        if choose_again:
            # Unlike --fresh, this keeps the objects, in case the choices come out the same.
            (self.binary / "CMakeCache.txt").unlink(missing_ok=True)
        command = [_tools.find("cmake"), f"-S{self.source}", f"-B{self.binary}", "-GNinja"]
        ok, output = _tools.run(
            [*command, *self.options, *self._shortcuts()], self.env, self.progress
        )
        try:
            problem = self.record["problem"]
        except (OSError, ValueError):
            if ok:
                raise BuildError(f"{self.source} does not call find_package(OpBuilder).") from None
            problem = None
        if problem and not ok:
            _cmake.raise_problem(self.record)
        if not ok:
            raise BuildError(f"CMake could not configure {self.request.label}:\n{output}")
        if not self.progress.verbose:
            warning = r"(?m)^CMake Warning at .*\(message\):\n((?:\n?  .*\n)*)"
            sys.stderr.writelines(map(textwrap.dedent, re.findall(warning, output)))

    def ninja(self, *arguments: str) -> list[str | Path]:
        return [_tools.find("ninja"), "-C", self.binary, *arguments]

    def clean(self) -> None:
        _tools.run(self.ninja("-t", "clean"), self.env)

    def build(self) -> None:
        try:
            self._build()
        except BuildError:
            if not self._trials_were_deferred():
                raise
            # The compiler may be at fault, and not the code.
            before = self._compilers()
            self._configure(choose_again=True)
            if self._compilers() == before:
                raise
            self._build()

    def _compilers(self) -> list[str | None]:
        sections = (self.record.get(f"{role}_compiler") for role in ("cxx", "host", "sycl"))
        return [(section or {}).get("path") for section in sections]

    def _build(self) -> None:
        self.progress.step = "building"
        jobs = (self.record["jobs"] or {}).get("compilers", 1)
        command = self.ninja("-d", "keepdepfile", f"-j{jobs}", *["-v"] * self.progress.verbose)
        ok, output = _tools.run(command, self.env, self.progress)
        if ok:
            if _settings.switch("OPBUILDER_PTXAS_VERBOSE", False) and not self.progress.verbose:
                sys.stderr.writelines(re.findall(r"(?m)^(?:ptxas |    \d+ bytes).*\n", output))
            return
        in_user_code = re.search(r"(?m)^FAILED: .*\.o(bj)?\b", output) and re.search(
            r"(?m)\d[):]+ (fatal |catastrophic )?error", output
        )
        if not self.progress.verbose:
            # The command line is long, and comes before the message that matters.
            output = re.sub(r"(?m)^(FAILED: .*\n).*\n", r"\1", output)
            output = re.sub(r"(?m)^(\[\d+/\d+\] |ninja: Entering).*\n", "", output)
        # nvcc's launcher says this itself.
        uses_nvcc = (self.record["backend"] or {}).get("name") == "nvcc"
        by_nvcc = uses_nvcc and re.search(r"(?m)^FAILED: .*\.cuh?\.o\b", output)
        if re.search(r"Killed signal|: Killed$|^Killed$", output, re.M) and not by_nvcc:
            output += "The compiler was killed, which usually means that memory ran out.\n"
            output += f"Fix: {'set' if os.name == 'nt' else 'export'} MAX_JOBS=1"
        kind = CompileError if in_user_code and "No space left" not in output else BuildError
        raise kind(f"Error building extension '{self.request.label}':\n{output}")

    def install(self, folder: Path) -> None:
        # DESTDIR also catches a project's rules with absolute destinations.
        command = [_tools.find("cmake"), "--install", str(self.binary), "--prefix", "/."]
        ok, output = _tools.run(command, {**self.env, "DESTDIR": str(folder)})
        if not ok:
            raise BuildError(f"CMake could not install {self.request.label}:\n{output}")
