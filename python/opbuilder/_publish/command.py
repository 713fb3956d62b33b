"""`opbuilder wheel` for several environments."""

from __future__ import annotations

import importlib.util
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .. import _installing, _tools
from .._diagnose import environment, proof
from .._errors import BuildError
from .._install import command as install
from .._install import verdicts
from .._install.command import Request
from .._install.target import Target
from .._progress import Progress, say
from .._runtime import proof as loading
from .._wheel import archive
from . import environments, manylinux, merging

TEMPORARY_BUILD_DIR = "--config-settings=build-dir="


class Variant(NamedTuple):
    build: merging.Build
    target: Target
    loading: loading.Request


def _check_tools(needs_uv: bool, is_manylinux: bool) -> None:
    """Before anything is built."""
    modules = ("auditwheel", "rattler") * is_manylinux
    missing = [name for name in modules if not importlib.util.find_spec(name)]
    for program in ("patchelf", *["uv"] * needs_uv):
        try:
            _tools.find(program)
        except BuildError:
            missing.append(program)
    if missing:
        fix = _installing.command("auditwheel", "patchelf", "py-rattler", "pyyaml", "uv")
        raise BuildError(f"a wheel for several torches needs {', '.join(missing)}.\nFix: {fix}")


def _build(request: Request, folder: Path, source: Path | None) -> Variant:
    """Also puts the project's source package in `source`."""
    with install.started(request) as installer:
        proven = installer.prove(install.wheel_options(request), request.specs)
        if len(proven.packages) != 1 or not (built := [*installer.builder.given.values()]):
            raise BuildError(f"{request.specs[0]} is not the source of a single package.")
        if source:
            installer.builder.unpack_source(source)
        build = merging.Build(archive.unpack(built[0].file, folder))
        say(f"checked the build for {build.name}: {verdicts.summary(proven.packages[0])}")
        target = installer.target
        return Variant(build, target, verdicts.request(installer.toolchain, target.python))


def _prove(file: Path, variant: Variant) -> None:
    """As it is after patchelf and auditwheel."""
    wheel = archive.unpack(file, file.parent / "finished")
    variant.target.show_packages_in(wheel.folder)
    home = merging.home_of(wheel) / variant.build.name
    files = [home / variant.build.relative(module) for module in variant.build.modules]
    errors = loading.errors(variant.loading, [loading.Module(str(path), "") for path in files])
    for path, error in zip(files, errors, strict=True):
        if error:
            raise BuildError(proof.describe(f"{path.name} for {variant.build.name}", error))
    shutil.rmtree(wheel.folder)


def wheel(
    request: Request,
    pythons: Sequence[str],
    torches: Sequence[str],
    folder: Path,
    is_manylinux: bool,
    with_source: bool,
) -> None:
    if len(request.specs) != 1 or request.requirements:
        raise ValueError("a wheel for several torches is made of one project, so name one")
    if is_manylinux and request.host_compiler:
        raise ValueError("a manylinux wheel has its own compiler.\nFix: add --no-manylinux")
    if os.path.isdir(request.specs[0]):
        # Pip would look for a bare name in its index.
        request = request._replace(specs=[os.path.abspath(request.specs[0])])
    install.check_wheel_folder(folder)
    versions = [environments.parse(text) for text in torches]
    _check_tools(bool(versions), is_manylinux)
    made = (environments.with_torch(version, request.sources) for version in versions)
    records = []
    for python in [*pythons, *made] if pythons or versions else [None]:
        records.append(record := environment.describe(python, "torch"))
        if not (record["torch"] or {}).get("version"):
            fix = "name an environment whose torch imports, or use --torch VERSION"
            raise BuildError(f"{record['python']['executable']} has no working torch.\nFix: {fix}")

    # The wheel is for other people's GPUs.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    if not any(option.startswith(TEMPORARY_BUILD_DIR) for option in request.options):
        # The project's own would keep the compiler of its last build.
        request = request._replace(options=[*request.options, TEMPORARY_BUILD_DIR])
    if is_manylinux:
        compiler, flags = manylinux.toolchain()
        request = request._replace(host_compiler=compiler)
        os.environ["LDFLAGS"] = f"{flags} {os.environ.get('LDFLAGS', '')}".strip()
    with tempfile.TemporaryDirectory(prefix="opbuilder-") as name:
        work, variants = Path(name), dict[str, Variant]()
        source = work / "source" if with_source else None
        for number, record in enumerate(records):
            torch, python = record["torch"], record["python"]["executable"]
            own = request._replace(python=python, arch=request.arch if torch["cuda"] else None)
            try:
                variant = _build(own, work / str(number), None if number else source)
            except BuildError as error:
                kept = " The finished builds are kept for the next try." * bool(number)
                start = (
                    f"no wheel was written, since the build for torch {torch['version']} failed."
                )
                raise BuildError(f"{start}{kept}\n{error}") from None
            variants.setdefault(variant.build.name, variant)

        builds = [variant.build for variant in variants.values()]
        file = merging.merge(builds, work / "merged", source).pack(work)
        if is_manylinux:
            prefixes = [variant.target.prefix for variant in variants.values()]
            with Progress(file.name, step="checking it with auditwheel"):
                file = manylinux.repair(file, work / "repaired", prefixes)
        for variant in variants.values():
            with Progress(variant.build.name, step=verdicts.CHECKING):
                _prove(file, variant)
        say(f"one wheel for {', '.join(variants)}")
        install.deliver([file], folder)
