"""The commands `install` and `wheel`."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .._diagnose import installed, rebuild
from .._diagnose.installed import Package
from .._errors import BuildError
from .._progress import Progress, say
from . import recipe, verdicts
from .installer import Installer
from .log import Log
from .pip import Pip
from .target import Target
from .toolchain import Toolchain


class Request(NamedTuple):
    specs: list[str]
    requirements: list[str]
    #: Options for pip on what to install, and on where packages come from.
    options: list[str]
    sources: list[str]
    python: str | None
    host_compiler: str | None
    arch: list[str] | None
    provision: bool
    use_cache: bool
    verbose: bool

    @property
    def pip_options(self) -> list[str]:
        return [*self.options, *(f"--requirement={file}" for file in self.requirements)]

    def names(self) -> set[str]:
        """Of the packages that are asked for by name."""
        lines = list(self.specs)
        for file in filter(os.path.isfile, self.requirements):
            lines += Path(file).read_text("utf-8-sig", "replace").splitlines()
        texts = (re.split(r"\s+(?:#|--|\\$)", line.strip())[0] for line in lines)
        return set(filter(None, map(recipe.requirement_name, texts)))


def _interrupt(number: int, _frame: object) -> None:
    raise KeyboardInterrupt


@contextlib.contextmanager
def started(request: Request) -> Iterator[Installer]:
    for spec in request.specs:
        is_place = re.search(r"[/:]|^\.|\.(whl|zip|tar|t?gz|bz2|xz)\b", spec)
        if not is_place and not recipe.requirement_name(spec):
            raise ValueError(f"{spec!r} is no package's name, folder or address")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    toolchain = Toolchain(request.python, request.host_compiler, request.arch, request.provision)
    with tempfile.TemporaryDirectory(prefix="opbuilder-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        log = Log(folder, request.verbose)
        try:
            pip = Pip(Target(toolchain.record), folder, log, request.sources)
            yield Installer(pip, toolchain, request.use_cache)
        except BuildError as error:
            path = log.keep() if log else None
            raise BuildError(f"{error}\nThe full log: {path}" if path else str(error)) from None
        except KeyboardInterrupt:
            say("interrupted")
            raise


def _reinstall(installer: Installer, package: Package) -> None:
    options, source = ["--no-deps", "--force-reinstall"], rebuild.origin(package.origin)
    specs = [source or f"{package.name}=={package.version.partition('+')[0]}"]
    if rebuild.is_condas(package):
        conda = installer.toolchain.record["_private"]["conda"] or "conda install"
        fix = f"{conda} {shlex.quote(package.name)}"
        raise BuildError(
            f"{package.name} was installed by conda, so pip must not replace it.\nFix: {fix}"
        )
    if package.editable_folder:
        options, specs = [*options, f"--editable={package.editable_folder}"], []
    elif not source and rebuild.pinned_torch(package):
        # Pip finds the release for this torch.
        options, specs = ["--upgrade"], [f"{package.name}!={package.version}"]
    installer.install(installer.prove(options, specs))


def _repair_those_named(installer: Installer, names: set[str]) -> None:
    """Pip takes any installed release for good."""
    target, toolchain = installer.target, installer.toolchain
    packages = {name: p for name, p in target.packages().items() if name in names}
    # Torch is no extension, and has code for the GPUs that it has.
    ours = [package for name, package in packages.items() if name not in target.torch_pins]
    unfit = verdicts.of_ready(ours, toolchain, target.python)
    for package in ours:
        if toolchain.wants_cuda and verdicts.may_have_fallen_back(package):
            unfit.setdefault(package.name, "it has no GPU code")
    for name, package in packages.items():
        state = f"is installed, but {unfit[name]}" if name in unfit else "is already installed"
        say(f"{name} {package.version} {state}")
    for name in unfit:
        _reinstall(installer, packages[name])


def install(request: Request) -> None:
    with started(request) as installer:
        installer.check_may_install()
        proven = installer.prove(request.pip_options, request.specs)
        installer.install(proven)
        _repair_those_named(installer, request.names() - {p.name for p in proven.packages})


def check_wheel_folder(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise ValueError(f"{folder} is no folder that wheels can be written to")


def wheel_options(request: Request) -> list[str]:
    return ["--ignore-installed", "--no-deps", *request.pip_options]


def deliver(wheels: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".opbuilder-", dir=folder) as drafts:
        for draft in [shutil.copy(file, drafts) for file in wheels]:
            os.replace(draft, folder / Path(draft).name)
            print(folder / Path(draft).name)


def wheel(request: Request, folder: Path) -> None:
    check_wheel_folder(folder)
    with started(request) as installer:
        deliver(installer.wheels(installer.prove(wheel_options(request), request.specs)), folder)


def stale(request: Request) -> int:
    with started(request) as installer:
        target, toolchain = installer.target, installer.toolchain
        packages = target.packages()
        loading = verdicts.request(toolchain, target.python)
        with Progress("installed packages", step=verdicts.CHECKING):
            torch = toolchain.record["torch"]
            broken = installed.for_another_torch(packages.values(), torch, loading)
        for name, reason in broken.items():
            say(f"{name} {packages[name].version} does not fit this torch: {reason}")
    if not broken:
        say("every installed extension fits this torch")
    status = 0
    # One that cannot be rebuilt must not hold back the others.
    for package in (packages[name] for name in broken):
        arch = request.arch or (None if toolchain.gpus else package.stamp.get("architectures"))
        try:
            with started(request._replace(arch=arch)) as installer:
                installer.check_may_install()
                _reinstall(installer, package)
        except BuildError as error:
            say(str(error))
            status = 1
    return status
