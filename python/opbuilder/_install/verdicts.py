"""Whether each package that pip has put in a temporary venv may be installed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .._diagnose import installed, proof
from .._diagnose.installed import Package
from .._progress import Progress
from .._run.watch import driver_stub
from .._runtime import proof as loading
from . import recipe
from .toolchain import Toolchain
from .wheels import Wheel

CHECKING = "checking that the compiled modules load"


def request(toolchain: Toolchain, python: str) -> loading.Request:
    record = toolchain.record
    ours = (record["_private"].get("variables") or {}).items()
    sanitizing = tuple(pair for pair in ours if pair[0].startswith(("LD_", "ASAN_")))
    return loading.Request(python, driver_stub(record), record["_private"]["seconds"], sanitizing)


def _missing_modules(package: Package, toolchain: Toolchain) -> str:
    present = {module.name for module in package.binaries}
    wanted = recipe.find(package.name, toolchain.wants_cuda).modules
    missing = [name for name in wanted if name not in present]
    return f"it lacks {', '.join(missing)}" * bool(missing)


def _files(modules: Iterable[loading.Module]) -> list[Path]:
    return [Path(module.file) for module in modules]


def of_ready(packages: Sequence[Package], toolchain: Toolchain, python: str) -> dict[str, str]:
    """The names of those that do not fit, each with the reason. Someone else has built them."""
    torch = toolchain.record["torch"]
    with Progress("prebuilt packages", step=CHECKING):
        unfit = installed.for_another_torch(packages, torch, request(toolchain, python))
    for package in packages:
        lacking = package.extensions and proof.lacking_code(
            _files(package.binaries), toolchain.gpus
        )
        if reason := _missing_modules(package, toolchain):
            unfit.setdefault(package.name, reason)
        elif lacking:
            unfit.setdefault(package.name, f"it {lacking.rstrip('.')}")
        elif toolchain.wants_cuda and package.extensions and package.version.endswith("cpu"):
            unfit.setdefault(package.name, "it is for the CPU alone")
    return unfit


def may_have_fallen_back(package: Package) -> bool:
    """Whether someone else has built it on this machine, and with no GPU code."""
    tags = package.distribution.read_text("WHEEL") or ""
    is_local = "-linux_" in tags and not package.stamp
    return is_local and bool(package.extensions) and not proof.codes_in(_files(package.binaries))


def of_built(package: Package, wheel: Wheel, toolchain: Toolchain, python: str) -> str:
    """What is wrong with one that we have built, or ""."""
    if missing := _missing_modules(package, toolchain):
        fix = "look in the log for why it was not built"
        return f"{missing}, which the recipe for this package requires.\nFix: {fix}"
    modules = [
        module
        for module, library in package.binaries.items()
        if module in package.extensions or library.defines(f"PyInit_{module.name.split('.')[-1]}")
    ]
    groups = [modules] if wheel.has_own_architectures else [[module] for module in modules]
    for group in groups:
        if lacking := proof.lacking_code(_files(group), toolchain.gpus):
            fix = "have it build from source, with $CUDA_HOME/bin/nvcc and no other"
            return f"{group[0].name} {lacking}\nFix: {fix}"
    # The second takes an import of torch for each module, and depends only on the wheel.
    orders = [(modules, False)] * bool(modules)
    orders += [([module], True) for module in package.extensions if not wheel.is_proven]
    cores = toolchain.record["_private"].get("jobs", {}).get("cores", 1)
    with Progress(package.name, step=CHECKING), ThreadPoolExecutor(cores) as pool:
        results = pool.map(lambda order: loading.errors(request(toolchain, python), *order), orders)
        for (some, before_torch), errors in zip(orders, results, strict=True):
            for module, error in zip(some, errors, strict=True):
                if error:
                    return proof.describe(module.name + ", before torch," * before_torch, error)
    return ""


def summary(package: Package) -> str:
    codes = " ".join(dict.fromkeys(map(str, proof.codes_in(_files(package.extensions)))))
    count = len(package.extensions)
    if not count:
        return "no torch extension"
    modules = "1 extension loads" if count == 1 else f"{count} extensions load"
    return f"{modules}, with {f'GPU code for {codes}' if codes else 'no GPU code'}"
