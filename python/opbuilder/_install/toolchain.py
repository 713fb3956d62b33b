"""The choices for a build. What is missing is fetched only once something has to be compiled."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence

from .. import _cmake
from .._diagnose import environment
from .._errors import BuildError
from .._progress import say
from .._run import variables
from .._run.variables import Choices

CCACHE = {"name": "ccache", "packages": ["ccache>=4.7"], "unwanted": []}


def _agrees_to_download(packages: Sequence[str]) -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    question = f"opbuilder: this build needs {' '.join(packages)}. Download into the cache? [y/N] "
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


class ChoiceChanged(Exception):
    """A trial compile has ruled out a compiler that a build has used."""


class Toolchain:
    def __init__(
        self, python: str | None, host_compiler: str | None, arch: list[str] | None, provision: bool
    ) -> None:
        self._options, self._provision = (python, host_compiler, arch), provision
        self._is_reported = self._has_suggested = False
        # They take longer than a small package, whose build shows the same.
        self._choose(defer_trials=True)

    def _choose(self, defer_trials: bool) -> None:
        python = self._options[0]
        self._choices: Choices | None = None
        self._missing: list[str] = []
        try:
            self._choices = variables.choose(*self._options, defer_trials)
            self._problem = self._choices.no_cuda
        except BuildError as error:
            self._problem = str(error)
        if self._problem:
            record = _cmake.run_script("provision", _cmake.interpreter_with_torch(python))
            self._missing = (record["_private"]["download"] or {}).get("packages", [])
            if not self._missing and not self._choices:
                raise BuildError(self._problem)
        if self._choices:
            self.record = self._choices.record
        else:
            self.record = environment.describe(record["python"]["executable"], "torch")
        if not self.record["python"]["executable"]:
            raise BuildError("no Python with torch was found.\nFix: name one with --python")

    def try_compilers(self) -> None:
        """Runs the trial compiles that were put off."""
        before = self._choices
        if before and before.record["_private"]["untried"]:
            self._choose(defer_trials=False)
            if not self._choices or self._choices.variables != before.variables:
                if self._is_reported:
                    say("that compiler cannot build a small test file either, so it is passed over")
                self._is_reported = False
                raise ChoiceChanged

    @property
    def gpus(self) -> list[int]:
        """Those that were chosen. Torch's list is only a guess, and demands nothing."""
        if self._choices and "TORCH_CUDA_ARCH_LIST" in self._choices.variables:
            private = self.record["_private"]
            names = [] if private["guessed"] else private["architectures"]
        else:
            names = self._options[2] or (self.record["gpus"] or {}).get("capabilities", [])
        numbers = re.findall(r"(\d+)\.?(\d)", " ".join(names))
        return sorted({int(major + minor) for major, minor in numbers})

    @property
    def wants_cuda(self) -> bool:
        return bool(self._missing and self.record["torch"]["cuda"]) or bool(
            self._choices and "CUDA_HOME" in self._choices.variables
        )

    def choices(self, compiles: bool, has_cuda: bool, is_temporary: bool) -> Choices | None:
        """For a project with such sources. None only if it has none, and there is no compiler."""
        if compiles and not is_temporary:
            # A CMake cache in the user's folder would remember a wrong compiler.
            self.try_compilers()
        if self._problem and (has_cuda or (compiles and not self._choices)):
            if not self._missing or not (self._provision or _agrees_to_download(self._missing)):
                offer = "\nOr add --provision, to download that into the cache." * bool(
                    self._missing
                )
                raise BuildError(self._problem + offer)
            from .._provision.command import run

            run(self._options[0], None, False)
            self._choices, self._problem, self._missing = variables.choose(*self._options), "", []
            self.record = self._choices.record
        if self._choices and compiles and not self._is_reported:
            variables.report(self._choices._replace(no_cuda=""))
            self._is_reported = True
            if self._provision and not self.record["_private"]["launcher"]["ccache"]:
                self._fetch_ccache()
        return self._choices

    def suggest_ccache(self) -> None:
        """Once, as a compile starts."""
        if self._choices and not (self._provision or self._has_suggested):
            self._has_suggested = True
            if not self.record["_private"]["launcher"]["ccache"]:
                say("tip: install ccache or add --provision, and an interrupted build will resume")

    def _fetch_ccache(self) -> None:
        from .._provision.command import fetch

        try:
            fetch(CCACHE, self.record["python"]["prefix"])
        except (BuildError, ImportError) as error:
            say(f"building without ccache: {str(error).splitlines()[0]}")
        else:
            self._choices = variables.choose(*self._options)
            self.record = self._choices.record
