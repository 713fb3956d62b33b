"""One source folder, and the calls of its real build backend."""

from __future__ import annotations

import email
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyproject_hooks

from .. import _settings
from .._diagnose.proof import gpu_name
from .._errors import BuildError
from .._paths import PACKAGE, cmake_dir
from .._run import first_error, outcome
from .._run.variables import Choices
from .._run.watch import Watch, make_plan
from .._runtime.foreign import cuda_sources, hooks
from .._runtime.foreign import plan as plans
from .._runtime.launcher import ccache
from . import fingerprint, recipe
from .pip import Pip
from .progress import Progress
from .requirements import Requirements
from .toolchain import Toolchain

#: What pip assumes of a project that does not say.
DEFAULT_REQUIREMENTS = ["setuptools>=64"]
#: These describe the machine, and hold no source.
SYSTEM = ("/etc", "/proc", "/sys", "/dev")
COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx")


class NoSuchHook(BuildError):
    pass


class _Failed(Exception):
    """Its argument is the backend's output."""


class Project:
    def __init__(self, call: dict[str, Any], pip: Pip, toolchain: Toolchain) -> None:
        self.source, self.pip, self.toolchain = Path(call["source"]), pip, toolchain
        self.is_editable = call["hook"].endswith("editable")
        self.settings = call["settings"]
        self._backend = call["backend"]
        file = self.source / "pyproject.toml"
        self._pyproject = recipe.read_toml(file) if file.is_file() else {}
        declared = self._pyproject.get("project", {})
        self.name, self.version = declared.get("name", ""), declared.get("version", "")
        if (self.source / "PKG-INFO").is_file():
            self.read_metadata(self.source / "PKG-INFO")
        self.folder = Path(tempfile.mkdtemp(dir=pip.folder))
        #: Of the last call.
        self.watch: Watch | None = None
        self.notes: list[str] = []
        self.reads: set[str] = set()

    def read_metadata(self, file: Path) -> None:
        fields = email.message_from_bytes(file.read_bytes())
        self.name, self.version = fields["Name"] or "", fields["Version"] or ""

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}".strip() or self.source.name

    @property
    def recipe(self) -> recipe.Recipe:
        return recipe.find(self.name, self.toolchain.wants_cuda)

    def check_versions(self) -> None:
        record = self.toolchain.record
        torch = record["torch"]
        here = {"versions": self.version, "torch": torch["version"], "cuda": torch["cuda"]}
        if refusal := self.recipe.refusal({**here, "python": record["python"]["version"]}):
            cuda = f" for CUDA {torch['cuda']}" * bool(torch["cuda"])
            start = f"{self.label} cannot be built with torch {torch['version']}{cuda}"
            raise BuildError(f"{start}: {refusal}")

    @cached_property
    def compiles(self) -> bool:
        names = (name for _, _, names in os.walk(self.source) for name in names)
        return any(name.endswith(COMPILED) for name in names)

    @cached_property
    def choices(self) -> Choices | None:
        has_cuda = any(cuda_sources.find(self.source))
        is_temporary = self.source.is_relative_to(self.pip.folder)
        return self.toolchain.choices(self.compiles, has_cuda, is_temporary)

    @cached_property
    def requirements(self) -> Requirements:
        requirements = Requirements(self.pip, self.folder / "requirements")
        declared = self._pyproject.get("build-system", {}).get("requires")
        requirements.add(DEFAULT_REQUIREMENTS if declared is None else declared)
        return requirements

    @property
    def may_require_more(self) -> bool:
        """To ask its backend takes an import of torch. Setuptools only passes on a keyword."""
        if not self._backend.startswith("setuptools.build_meta"):
            return True
        files = (file for pattern in ("*.py", "*.cfg") for file in self.source.rglob(pattern))
        # Older ones ask for wheel.
        return not self.requirements.has("setuptools>=70.1") or any(
            b"setup_requires" in file.read_bytes() for file in files if file.is_file()
        )

    @property
    def has_torch_beside_it(self) -> bool:
        """Whether its modules will lie in the site-packages that holds torch."""
        site = Path(self.toolchain.record["torch"]["root"]).parent
        own = self.pip.target.destinations[0]
        return not self.is_editable and site.resolve() == own.resolve() and os.access(own, os.W_OK)

    def _start_watch(self, choices: Choices) -> Watch:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        plan = make_plan(choices, folder)
        folders, job_mib = plan.library_dirs, plan.job_mib
        if not self.has_torch_beside_it:
            folders = {name: os.path.join(plan.site_packages, f) for name, f in folders.items()}
        if self.recipe.memory_gb:
            job_mib = {**job_mib, "cuda": round(self.recipe.memory_gb * 1024)}
        own_flags = " ".join(os.environ.get(name, "") for name in ("CFLAGS", "CXXFLAGS"))
        is_trimmed = choices.record["_private"]["launcher"]["trim"] != "OFF"
        return Watch(
            choices,
            plan._replace(
                library_dirs=folders,
                job_mib=job_mib,
                pip=[*plan.pip, *self.pip.index],
                downloads=str(self.folder),
                makes_wheel=True,
                is_release=is_trimmed and not self.is_editable and "-g" not in own_flags.split(),
            ),
        )

    def _environment(self) -> dict[str, str]:
        layer = self.requirements.layer
        programs = layer.programs(self.pip.command(layer.python))
        environment = dict(self.choices.environment if self.choices else os.environ)
        environment.update(
            {
                plans.PROJECT: str(self.source),
                hooks.REQUIREMENTS: str(layer.site),
                ccache.TEMPORARY: str(self.pip.folder),
                "TMPDIR": tempfile.mkdtemp(dir=self.folder),
                "OpBuilder_DIR": cmake_dir(),
                "PYTHONUNBUFFERED": "1",
                "PYTHONDONTWRITEBYTECODE": "1",
                # A setup.py that calls pip changes only the temporary venv.
                "PIP_PYTHON": layer.python,
                "UV_PYTHON": layer.python,
                "PATH": os.pathsep.join([str(programs), environment.get("PATH", "")]),
            }
        )
        if not self.choices:
            return {**environment, "PYTHONPATH": str(layer.site)}
        self.watch = self._start_watch(self.choices)
        plan = self.watch.plan
        # The budget holds back those that do not fit.
        environment["MAX_JOBS"] = str(plan.cores)
        environment.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(plan.cores))
        for name, value in self.recipe.switches([*map(gpu_name, plan.gpus)], plan.cores).items():
            if name not in os.environ:
                environment[name] = value
                self.notes.append(f"set {name}={value}, as the recipe for this package says")
        return self.watch.added_to(environment, str(layer.site))

    def _run(
        self,
        cmd: Sequence[str],
        cwd: str | None = None,
        extra_environ: Mapping[str, str] | None = None,
    ) -> None:
        environment = {**self._environment(), **(extra_environ or {})}
        with Progress(self.label, self.watch, self.pip.log.verbose) as progress:
            status, output = self.pip.log.run(cmd, environment, cwd, progress.tick)
        if self.watch:
            self.notes += self.watch.notes()
            self.reads.update(file for event in self.watch.of("read") for file in event["files"])
        if status:
            raise _Failed(output)

    def call(self, hook: str, *arguments: str) -> Any:
        caller = pyproject_hooks.BuildBackendHookCaller(
            str(self.source),
            self._backend,
            self._pyproject.get("build-system", {}).get("backend-path"),
            self._run,
            self.pip.target.python,
        )
        options = {"config_settings": self.settings}
        if hook.startswith("prepare_metadata"):
            options["_allow_fallback"] = False
        while True:
            try:
                with warnings.catch_warnings():
                    # They are for the project's authors.
                    warnings.simplefilter("ignore")
                    return getattr(caller, hook)(*arguments, **options)
            except pyproject_hooks.BackendUnavailable as error:
                output = error.traceback
            except pyproject_hooks.HookMissing:
                raise NoSuchHook(f"{self.label}: its build backend cannot do {hook}") from None
            except _Failed as error:
                (output,) = error.args
            if not self.requirements.add_undeclared(output):
                if self.compiles and not first_error.NO_SPACE.search(output):
                    self.toolchain.try_compilers()
                reason = outcome.of_failure(self.watch, self.toolchain.record, self.source, output)
                raise BuildError(f"{self.label}: {reason}")

    def outside_inputs(self) -> dict[str, str]:
        """The fingerprint of each file outside its folder that its build has read."""
        record, clones = self.toolchain.record, Path(self.pip.environment["TMPDIR"])
        tools = [(record[name] or {}).get("root") for name in ("toolkit", "torch")]
        ours = PACKAGE, cmake_dir(), os.path.dirname(pyproject_hooks.__file__), self.pip.folder
        covered: list[str | Path] = [self.source, *SYSTEM, *filter(None, tools), *ours]
        covered.append(_settings.cache_root())
        # A repository that pip has cloned will lie elsewhere next time.
        clone = next((folder for folder in self.source.parents if folder.parent == clones), None)
        inputs = {}
        for path in map(Path, sorted(self.reads)):
            if clone and path.is_relative_to(clone) and not path.is_relative_to(self.source):
                inputs[os.path.relpath(path, self.source)] = fingerprint.of_path(path)
            elif not any(map(path.is_relative_to, covered)):
                inputs[str(path)] = fingerprint.of_path(path)
        return {path: known for path, known in inputs.items() if known}
