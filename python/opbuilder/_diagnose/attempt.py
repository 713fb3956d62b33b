"""Has the interpreter load what looks sound, since only that shows that it does."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from typing import Any

from .. import _runtime, _settings
from .._cmake import Record
from .._runtime.failures import Cause
from .examination import Examination, Problem

Step = dict[str, Any]


def _import_name(examination: Examination, given: str | None) -> tuple[list[str], str]:
    """The parts of the name that a user imports it by, and the folder that must be on the path."""
    binary, facts = examination.binary, examination.facts
    for folder in facts.get("folders") or ():
        if given and binary.path.is_relative_to(folder):
            return [given, *binary.path.parent.relative_to(folder).parts, binary.leaf], ""
    if given:
        return given.split("."), ""
    root = (binary.package[0] if binary.package else binary.path).parent
    return [*binary.path.parent.relative_to(root).parts, binary.leaf], str(root)


def _imports_of(examination: Examination, given: str | None) -> Iterator[Step]:
    """It is sound if one of these loads it."""
    binary, torch = examination.binary, examination.record["torch"]
    parts, root = _import_name(examination, given)
    step = {"file": str(binary.path), "root": root}
    if examination.is_module or binary.loader:
        yield {**step, "import": [".".join(parts)]}
        return
    yield {**step, "import": ["torch"] if torch and examination.uses_torch else []}
    if binary.is_loaded_by_hand and parts[1:]:
        yield {**step, "import": parts[:1]}


def _load(plan: list[Step], record: Record) -> list[Problem]:
    options = f"--cache={_settings.cache_root()}", f"--seconds={record['_private']['seconds']}"
    python = record["python"]["executable"]
    command = [python, "-B", _runtime.MAIN, "attempt", *options, json.dumps(plan)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    try:
        outcome = json.loads(done.stdout.splitlines()[-1])
    except (IndexError, ValueError):
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(f"{python} could not try the import: {reason}") from None
    symptom = outcome["symptom"]
    return [(symptom, Cause(outcome["cause"], outcome["fix"]))] if symptom else []


def problems(examinations: list[Examination], given: str | None) -> list[list[Problem]]:
    """Those of each. `given` is the name of the module or package that was asked about."""
    imports = [list(_imports_of(examination, given)) for examination in examinations]
    # Importing torch is slow, so a package's binaries are first tried together.
    if len(imports) > 1 and not _load([first for first, *_ in imports], examinations[0].record):
        return [[] for _ in imports]
    found = []
    for examination, steps in zip(examinations, imports, strict=True):
        for step in steps:
            if not (outcome := _load([step], examination.record)):
                break
        found.append(outcome)
    return found
