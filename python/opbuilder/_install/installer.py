"""Has pip do a job twice: into a temporary venv, where the result is proven, and then for real."""

from __future__ import annotations

import json
import re
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .._diagnose import proof, rebuild
from .._diagnose.installed import Package
from .._errors import BuildError
from .._progress import say
from .._runtime.requirements import normal
from .._wheel import archive, labels
from . import transaction, verdicts, wheels
from .builder import Builder
from .pip import Pip, Unresolved
from .progress import duration
from .target import Layer
from .toolchain import ChoiceChanged, Toolchain


class Proven(NamedTuple):
    #: As they lie in the temporary venv.
    packages: list[Package]
    requested: set[str]
    #: With these, pip comes to the same result again.
    arguments: list[str]


class Installer:
    def __init__(self, pip: Pip, toolchain: Toolchain, use_cache: bool) -> None:
        self.pip, self.toolchain, self.target = pip, toolchain, pip.target
        self.builder = Builder(pip, toolchain, use_cache)

    def _stage(self, arguments: Sequence[str]) -> tuple[Layer, dict[str, dict[str, object]]]:
        """The temporary venv, and pip's report on each package in it."""
        layer, report = Layer(self.target, self.pip.folder / "stage"), self.pip.folder / "report"
        options = "--no-user", "--no-compile", f"--report={report}", self.pip.constraints({})
        self.builder.given.clear()
        self.pip.run(layer.python, "install", *options, *arguments, backend=self.builder)
        items = json.loads(report.read_bytes())["install"]
        planned = {normal(item["metadata"]["name"]): item for item in items}
        for name in planned.keys() & {"torch", *self.target.torch_pins}:
            raise BuildError(
                f"that would replace {name}, which your extensions are built against.\n"
                "Fix: leave it out, with --no-deps if another package asks for it"
            )
        # Only now, or pip would write through these links.
        self.target.show_packages_in(layer.site)
        return layer, planned

    def _has_sound_builds(self, packages: dict[str, Package], python: str) -> bool:
        """False if a cached wheel has to be built again."""
        for name in packages.keys() & self.builder.given.keys():
            wheel = self.builder.given[name]
            if problem := verdicts.of_built(packages[name], wheel, self.toolchain, python):
                self.builder.forget(wheel)
                if wheel.seconds is None:
                    return False
                raise BuildError(f"{name} {wheel.version}: {problem}")
            if not wheel.is_proven:
                wheel.is_proven = True
                wheels.store(wheel)
        return True

    def _without_source(self, names: list[str]) -> BuildError:
        fix = "name the address of its repository, or install it from where torch came from"
        conda, torch = (
            self.toolchain.record["_private"]["conda"],
            self.target.packages().get("torch"),
        )
        if conda and torch and rebuild.is_condas(torch):
            fix = f"{conda} {shlex.join(names)}"
        start = f"no wheel of {' and '.join(names)} fits"
        return BuildError(f"{start}, and pip's index has no source package that does.\nFix: {fix}")

    def prove(self, options: Sequence[str], specs: Sequence[str]) -> Proven:
        passed_over: dict[str, str] = {}
        self.builder.is_closed = False
        while True:
            arguments = [*options, *(f"--no-binary={name}" for name in passed_over), "--", *specs]
            try:
                layer, planned = self._stage(arguments)
            except ChoiceChanged:
                self.builder = Builder(self.pip, self.toolchain, self.builder.use_cache)
                continue
            except BuildError as error:
                is_final = passed_over and isinstance(error, Unresolved)
                raise self._without_source([*passed_over]) if is_final else error from None
            packages = layer.own_packages()
            ready = [
                package for name, package in packages.items() if name not in self.builder.given
            ]
            unfit = verdicts.of_ready(ready, self.toolchain, layer.python)
            for name, reason in unfit.items():
                label = f"{name} {packages[name].version}"
                if planned[name]["is_direct"] or name in passed_over:
                    fix = "name its source package, its folder or its repository instead"
                    raise BuildError(f"the wheel of {label} does not fit: {reason}\nFix: {fix}")
                say(f"passed over the wheel of {label}: {reason}")
            passed_over.update(unfit)
            if not unfit and self._has_sound_builds(packages, layer.python):
                break
        self.builder.is_closed = True
        pins = {name: p.version for name, p in packages.items() if not planned[name]["is_direct"]}
        requested = {name for name in packages if planned[name].get("requested")}
        return Proven([*packages.values()], requested, [self.pip.constraints(pins), *arguments])

    def _report(self, proven: Proven, verb: str) -> None:
        others = []
        for package in sorted(proven.packages, key=lambda package: package.name):
            label, wheel = f"{package.name} {package.version}", self.builder.given.get(package.name)
            if not package.extensions and package.name not in proven.requested:
                others.append(label)
                continue
            how = "from a prebuilt wheel"
            if wheel:
                how = f"built in {duration(wheel.seconds)}" if wheel.seconds else "from the cache"
            say(f"{verb} {label}, {how}: {verdicts.summary(package)}")
            say(*(f"  {note}" for note in (wheel.notes if wheel else ())))
        if others:
            say(f"also {verb}: {', '.join(others)}")

    def check_may_install(self) -> None:
        """Before hours are spent. Pip refuses to change a Python that the system manages."""
        if not self.target.is_venv and "torch" in self.target.torch_pins:
            self.pip.run(self.target.python, "install", "--no-index", "--no-deps", "torch")

    def install(self, proven: Proven) -> None:
        if not proven.packages:
            return
        python, arguments = self.target.python, proven.arguments
        with transaction.all_or_nothing(self.target, proven.packages, self.pip.folder):
            output = self.pip.run(python, "install", *arguments, backend=self.builder)
        self._report(proven, "installed")
        say(
            *(
                f"warning: {line}"
                for line in re.findall(r"(?m)^.* which is incompatible\.$", output)
            )
        )

    def _labelled(self, file: Path, package: Package) -> Path:
        wheel = archive.unpack(file, Path(tempfile.mkdtemp(dir=self.pip.folder)))
        fits = [*labels.loaders(wheel).values()]
        if not fits and package.is_tied_to_its_torch:
            has_gpu_code = bool(proof.codes_in(Path(m.file) for m in package.extensions))
            fits = [labels.fit_of(self.toolchain.record["torch"], has_gpu_code)]
        if not fits:
            return file
        labels.require(wheel, [fits])
        labels.add_to_version(wheel, fits)
        return wheel.pack(Path(tempfile.mkdtemp(dir=self.pip.folder)))

    def wheels(self, proven: Proven) -> list[Path]:
        """Those that we have built say which torch they fit."""
        made = Path(tempfile.mkdtemp(dir=self.pip.folder))
        arguments = [word for word in proven.arguments if word != "--ignore-installed"]
        self.pip.run(self.target.python, "wheel", "-w", str(made), *arguments, backend=self.builder)
        self._report(proven, "checked")
        given = self.builder.given
        ours = {given[p.name].file.name: p for p in proven.packages if p.name in given}
        files = sorted(made.iterdir())
        return [self._labelled(f, ours[f.name]) if f.name in ours else f for f in files]
