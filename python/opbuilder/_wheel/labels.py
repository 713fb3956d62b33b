"""Says in a wheel's version and requirements which torch it fits."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from packaging.version import Version

from .. import _loaders
from .archive import Unpacked

#: What one module was built for, as in its loader.
Fit = dict[str, Any]
#: More than any release of torch has had.
PATCHES = 5


def loaders(wheel: Unpacked) -> dict[Path, Fit]:
    binaries = (file for file in wheel.files if "-native.opbuilder." in file.name)
    files = (file.with_name(file.name.partition("-native.")[0] + ".py") for file in binaries)
    fits = {file: _loaders.built_for(file.read_text("utf-8")) for file in files if file.is_file()}
    return {file: fit for file, fit in fits.items() if fit}


def fit_of(torch: dict[str, Any], has_gpu_code: bool) -> Fit:
    """For a module with no loader. `torch` is that section of the record."""
    runtime = next((name for name in ("hip", "xpu") if torch.get(name)), "cuda")
    return {
        "torch": torch["version"],
        "cxx11_abi": torch["cxx11_abi"],
        "stable_abi": "",
        "runtime": runtime,
        "runtime_version": torch[runtime] if has_gpu_code else "",
    }


def label(fits: Sequence[Fit]) -> str:
    """Such as torch2.11.0.cu13, for the modules of one build. Empty if they fit many torches."""
    tied = [fit for fit in fits if not fit["stable_abi"]]
    parts = [f"torch{Version(fit['torch']).public}" for fit in tied]
    for fit in (fit for fit in fits if fit["runtime_version"]):
        name = {"cuda": "cu", "hip": "rocm", "xpu": "xpu"}[fit["runtime"]]
        parts.append(name + fit["runtime_version"].partition(".")[0][:4])
    parts += ("oldabi" for fit in tied if not fit["cxx11_abi"])
    return ".".join(dict.fromkeys(parts))


def requirement(builds: Sequence[Sequence[Fit]]) -> str:
    """Admits the torches that any of the builds fits. A requirement has no `or`, only gaps."""
    exact, starts = set(), []
    for fits in builds:
        if tied := [fit["torch"] for fit in fits if not fit["stable_abi"]]:
            exact.add(Version(Version(tied[0]).public))
        else:
            starts.append(max(Version(fit["stable_abi"]) for fit in fits))
    ends = sorted({v for v in exact if not starts or v < min(starts)} | {*sorted(starts)[:1]})
    if len(ends) == 1 and not starts:
        return f"torch=={ends[0]}"
    terms = [f">={ends[0]}", *[f"<={ends[-1]}"] * (not starts)]
    for low, high in itertools.pairwise(ends):
        same = (low.major, low.minor) == (high.major, high.minor)
        later = range(low.micro + 1, high.micro if same else PATCHES)
        terms += (f"!={low.major}.{low.minor}.{patch}" for patch in later)
        terms += (f"!={low.major}.{minor}.*" for minor in range(low.minor + 1, high.minor))
        terms += (f"!={high.major}.{high.minor}.{patch}" for patch in range(high.micro) if not same)
    return "torch" + ",".join(terms)


def require(wheel: Unpacked, builds: Sequence[Sequence[Fit]]) -> None:
    """The project's own requirement stays where ours is open-ended, or it has a marker."""
    ours, others = requirement(builds), wheel.fields("METADATA", "Requires-Dist")
    replaced = r"(?i)torch *([(<>=!~][^;]*)?" if re.search("==|<=", ours) else "(?i)torch"
    others = [text for text in others if not re.fullmatch(replaced, text)]
    wheel.set_fields("METADATA", "Requires-Dist", [ours, *others])


def add_to_version(wheel: Unpacked, fits: Sequence[Fit]) -> None:
    version = wheel.name_parts[1]
    if text := label(fits):
        wheel.set_version(str(Version(f"{version}{'.' if '+' in version else '+'}{text}")))


def add_to_name(wheel: Unpacked, fits: Sequence[Fit]) -> None:
    """As a build tag, which starts with a digit."""
    if text := label(fits):
        tag = f"{(wheel.fields('WHEEL', 'Build') or ['0'])[0]}{text}"
        wheel.set_fields("WHEEL", "Build", [tag])
        wheel.name_parts[2:-3] = [tag]
