"""Answers pip's calls of build backends: from the cache, or by a watched build."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import platform
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from .. import _runtime
from .._diagnose.elf import Library, NotALibrary
from .._diagnose.installed import STAMP
from .._errors import BuildError
from .._paths import ROOT
from .._progress import say
from .._run import outcome
from .._runtime.foreign import cuda_sources
from .._wheel import archive
from . import fingerprint, wheels
from .pip import Pip
from .project import NoSuchHook, Project
from .toolchain import Toolchain
from .wheels import Wheel


class Builder:
    def __init__(self, pip: Pip, toolchain: Toolchain, use_cache: bool) -> None:
        self.pip, self.toolchain, self.use_cache = pip, toolchain, use_cache
        #: What pip has been given, by name.
        self.given: dict[str, Wheel] = {}
        #: Once they are proven, no other may be built.
        self.is_closed = False
        self._projects: dict[str, tuple[Project, str]] = {}
        self._wheels: dict[str, Wheel] = {}

    def __call__(self, call: dict[str, Any]) -> str:
        if call["source"] not in self._projects:
            project = Project(call, self.pip, self.toolchain)
            project.check_versions()
            self._projects[call["source"]] = project, self._key(project)
        project, key = self._projects[call["source"]]
        wheel = self._wheels.get(key) or self._cached(project, key)
        if not wheel and self.is_closed:
            raise BuildError(f"{project.label} changed while it was installed.\nFix: try again")
        asks_for_metadata = call["hook"].startswith("prepare_metadata")
        if asks_for_metadata and not wheel:
            # A backend may know it only once it has built the wheel.
            with contextlib.suppress(NoSuchHook):
                return self._metadata(project, call["folder"])
        wheel = self._wheels[key] = wheel or self._build(project, key)
        if asks_for_metadata:
            return wheel.extract_metadata(call["folder"])
        self.given[wheel.name] = wheel
        shutil.copy(wheel.file, call["folder"])
        return wheel.file.name

    def forget(self, wheel: Wheel) -> None:
        wheels.forget(wheel)
        self._wheels = {key: other for key, other in self._wheels.items() if other is not wheel}

    def unpack_source(self, folder: Path) -> None:
        """Of the last project, as its source package has it."""
        project, _ = [*self._projects.values()][-1]
        project.requirements.add(project.call("get_requires_for_build_sdist"))
        made = tempfile.mkdtemp(dir=project.folder)
        shutil.unpack_archive(Path(made, project.call("build_sdist", made)), Path(made, "unpacked"))
        shutil.move(next(Path(made, "unpacked").iterdir()), folder)

    def _key(self, project: Project) -> str:
        choices, record, target = project.choices, self.toolchain.record, self.pip.target
        torch, numpy = record["torch"], target.packages().get("numpy")
        facts = [
            fingerprint.of_source(project.source, os.environ),
            project.settings,
            project.is_editable,
            [torch[name] for name in ("version", "cuda", "hip", "cxx11_abi")],
            # Two builds of torch may have one version.
            fingerprint.of_path(Path(torch["root"], "lib", "libc10.so")),
            "" if project.has_torch_beside_it else torch["root"],
            [target.suffixes, platform.libc_ver(), numpy and numpy.version.partition(".")[0]],
            # Our mends are part of the toolchain.
            fingerprint.of_source(Path(_runtime.FOLDER, "foreign"), {}),
            fingerprint.of_source(Path(_runtime.FOLDER, "launcher"), {}),
            os.environ.get("OPBUILDER_TRIM", ""),
            fingerprint.of_source(Path(ROOT, "cmake", "detail", "templates"), {}),
        ]
        if choices:
            tools = (record[name] or {} for name in ("toolkit", "cxx_compiler", "host_compiler"))
            facts += [[tool.get("id"), tool.get("version")] for tool in tools]
            facts += [record["_private"]["pairs"], record["_private"]["guessed"]]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def _own_key(self, key: str) -> str:
        """For a wheel that serves this environment alone."""
        return hashlib.sha256(os.fsencode(f"{key}{self.pip.target.prefix}")).hexdigest()

    def _cached(self, project: Project, key: str) -> Wheel | None:
        for name in (key, self._own_key(key)) if self.use_cache else ():
            wheel = wheels.find(name, project.source, project.folder)
            if not wheel:
                continue
            project.name, project.version = wheel.name, wheel.version
            project.check_versions()
            if wheel.switches == project.recipe.environment:
                self._wheels[key] = wheel
                return wheel
        return None

    def _metadata(self, project: Project, folder: str) -> str:
        kind = "editable" if project.is_editable else "wheel"
        say(f"preparing {project.label}")
        if project.may_require_more:
            project.requirements.add(project.call(f"get_requires_for_build_{kind}"))
        was_known = bool(project.name)
        info: str = project.call(f"prepare_metadata_for_build_{kind}", folder)
        project.read_metadata(Path(folder, info, "METADATA"))
        project.check_versions()
        if not was_known and project.recipe.environment:
            shutil.rmtree(Path(folder, info))
            return self._metadata(project, folder)
        return info

    def _build(self, project: Project, key: str) -> Wheel:
        start, folder = time.monotonic(), tempfile.mkdtemp(dir=project.folder)
        if project.compiles:
            self.toolchain.suggest_ccache()
        say(f"building {project.label}")
        hook = "build_editable" if project.is_editable else "build_wheel"
        file = Path(folder, project.call(hook, folder))
        unpacked = archive.unpack(file, Path(tempfile.mkdtemp(dir=project.folder)))
        files = unpacked.files
        problem, watch = self._left_out(project, files), project.watch
        has_binary = any(".so" in file.suffixes for file in files)
        # A project may hide that the compiler does not work.
        if watch and project.compiles and (problem or watch.of("failed") or not has_binary):
            self.toolchain.try_compilers()
        if problem:
            raise BuildError(f"{project.label}: {problem}")

        record = self.toolchain.record
        architectures = record["_private"].get("architectures") if self.toolchain.gpus else None
        stamp = {"torch": record["torch"]["version"], "architectures": architectures}
        (unpacked.info / STAMP).write_text(json.dumps(stamp))
        unpacked.pack(file.parent)
        own = watch.of("own architecture") if watch else []
        notes = [*project.requirements.notes, *project.notes]
        notes += (f"kept {Path(e['source']).name} for its own sm_{e['names'][-1]}" for e in own)
        wheel = Wheel(
            file,
            self._own_key(key) if self._names_the_environment(files) else key,
            list(dict.fromkeys(notes)),
            project.outside_inputs(),
            project.recipe.environment,
            has_own_architectures=bool(own),
            is_editable=project.is_editable,
            seconds=time.monotonic() - start,
        )
        shutil.rmtree(unpacked.folder)
        # Now, or a failure of the next package would cost this one too.
        wheels.store(wheel)
        return wheel

    def _left_out(self, project: Project, files: list[Path]) -> str:
        """Whatever its backend, and also if that has downloaded the wheel."""
        if not project.watch or not project.watch.plan.pairs:
            return ""
        if problem := outcome.of_own_architectures(project.watch):
            return problem
        if project.is_editable:
            files = [
                file for file in project.source.rglob("*") if file.suffix in (".so", ".cu", ".py")
            ]
        build_files = [
            project.source / name for name in ("setup.py", "pyproject.toml", "setup.cfg")
        ]
        if any(b"torch" in file.read_bytes() for file in build_files if file.is_file()) and (
            text := cuda_sources.left_out(project.source, files)
        ):
            return f"{text}\nFix: {cuda_sources.FIX}"
        return ""

    def _names_the_environment(self, files: list[Path]) -> bool:
        rpaths = []
        for file in (file for file in files if ".so" in file.suffixes):
            with contextlib.suppress(NotALibrary):
                library = Library(str(file))
                rpaths += (library.runpath or library.rpath).split(":")
        prefix = self.pip.target.prefix.resolve()
        return any(p.startswith("/") and Path(p).resolve().is_relative_to(prefix) for p in rpaths)
