"""Tells a gap in the copy of conda-forge that is in reach from a package that never existed."""

import asyncio
import re
from collections import defaultdict
from functools import cache

import rattler

from support import environments

# A copy that has these for a CUDA release carries that release.
CORE = "cuda-nvcc-impl", "cuda-libraries-dev"


def _release(text):
    match = re.search(r"cuda-version ?[>=]*(\d+)\.(\d+)", text)
    return match and (int(match[1]), int(match[2]))


@cache
def _index(*names):
    """For each package, the CUDA releases that it is there for, and those that require it."""
    gateway = rattler.Gateway(cache_dir=environments.HOME / "solvers-index")
    query = gateway.query(["conda-forge"], ["linux-64", "noarch"], [*CORE, *names], recursive=False)
    there, required = defaultdict(set), defaultdict(set)
    for record in (record for records in asyncio.run(query) for record in records):
        release = _release(" ".join(record.depends))
        if not release and record.name.normalized.startswith("cuda-"):
            release = tuple(record.version.as_major_minor())
        there[record.name.normalized].add(release)
        for requirement in record.depends:
            required[requirement.split()[0]].add(release)
    return there, required


def gap(words):
    """Why conda-forge itself has what the command lacked, or "" if nothing shows that."""
    # `provision` asks for a range, which for a major version's first release holds that one alone.
    release = _release(re.sub(r">=(\d+),<\1\.1\b", r"=\1.0", " ".join(words)))
    names = [word for word in words if re.fullmatch(r"cuda-[-a-z]+|lib[a-z]+-dev|cudnn|nccl", word)]
    # One recipe makes a library and its -dev.
    there, required = _index(*names, *(name.removesuffix("-dev") for name in names))
    if not release or not all(there[name] for name in names):
        return ""
    label = f"CUDA {release[0]}.{release[1]}"
    if not all(release in there[name] for name in CORE):
        return f"this copy of conda-forge has little or nothing of {label}"
    lacking = [name for name in names if release not in there[name]]
    for name in lacking:
        known = (there[name] | required[name] | there[name.removesuffix("-dev")]) - {None}
        if not known or not min(known) <= release <= max(known):
            return ""
    return lacking and f"this copy of conda-forge lacks {' '.join(lacking)} for {label}"
