"""NVIDIA's wheels as they lie on disk, beside what torch requires. pip checks only metadata."""

from __future__ import annotations

import csv
import os
import re
from pathlib import Path
from typing import Any

from . import requirements


def libraries(info: Path) -> dict[str, str]:
    """The shared libraries that a wheel installed, each with the size that it had."""
    try:
        rows = list(csv.reader((info / "RECORD").read_text("utf-8", "replace").splitlines()))
    except (OSError, csv.Error):
        return {}
    site = os.path.realpath(info.parent)
    return {
        os.path.join(site, row[0]): row[2]
        for row in rows
        if len(row) == 3 and re.fullmatch(r"nvidia/.*/(lib[^/]*\.so[.\d]*|[^/]*\.dll)", row[0])
    }


def describe(folders: list[Path]) -> list[dict[str, Any]]:
    """Each wheel that is not whole and just as torch requires it."""
    packages = requirements.installed(folders)
    by_torch = requirements.closure(packages, "torch")
    names = sorted(name for name in {*packages, *by_torch} if name.startswith("nvidia-"))
    files = {name: libraries(packages[name]) if name in packages else {} for name in names}
    by_others = {}
    if any(files[name] and name not in by_torch for name in names):
        # Nothing tells which extras were asked for. cuda-toolkit has one for every wheel.
        others = sorted(packages.keys() - {*names, "torch", "cuda-toolkit"})
        by_others = {name: requirements.closure(packages, name, "*") for name in others}

    found = []
    for name in names:
        version = packages[name].stem.partition("-")[2] if name in packages else ""
        missing = [path for path in files[name] if not os.path.exists(path)]
        rivals = [other for other in names if other != name and files[other].keys() & files[name]]
        # Without a rival, another size means that somebody stripped or patched the file.
        overwritten = [
            path
            for path, size in files[name].items()
            if any(path in files[rival] for rival in rivals)
            and path not in missing
            and size not in ("", str(os.path.getsize(path)))
        ]
        fits = bool(version) and requirements.satisfies(version, by_torch.get(name, ""))
        if missing or rivals or not fits or name not in by_torch:
            found.append(
                {
                    "name": name,
                    "version": version,
                    "requirement": name + by_torch[name] if name in by_torch else "",
                    "fits": fits,
                    "needed_by": [other for other, needs in by_others.items() if name in needs],
                    "libraries": list(files[name]),
                    "missing": missing,
                    "overwritten": overwritten,
                    "rivals": rivals,
                }
            )
    return found
