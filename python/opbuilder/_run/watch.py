"""Our end of the folder through which a build is told the plan, and reports what it did."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from .. import _runtime
from .._cmake import Record
from .._runtime import fit
from .._runtime.foreign import plan as plans
from .._runtime.foreign.plan import Event, Plan
from .variables import Choices

#: A compile that sees none of torch's headers.
PLAIN_MIB = 500
SITE = os.path.join(_runtime.FOLDER, "foreign", "site")


def with_hooks(environment: Mapping[str, str], *folders: str) -> dict[str, str]:
    """So that each Python starts _runtime/foreign/hooks.py, and then looks in `folders`."""
    paths = [SITE, *folders, *filter(None, [environment.get("PYTHONPATH")])]
    return {**environment, "PYTHONPATH": os.pathsep.join(paths)}


def pip_command(python: str, folder: Path) -> list[str]:
    """Runs our pip in `python`, which may have none, and shows it no other package of ours."""
    link = folder / "only-pip" / "pip"
    if not link.exists() and (spec := importlib.util.find_spec("pip")) and spec.origin:
        link.parent.mkdir()
        link.symlink_to(Path(spec.origin).parent)
    return [python, str(link)] if link.exists() else [python, "-m", "pip"]


def driver_stub(record: Record) -> str:
    components = (record["toolkit"] or {}).get("components") or {}
    return (components.get("cuda_driver") or {}).get("library") or ""


def _library_dirs(record: Record, site: Path) -> dict[str, str]:
    folders = {}
    for path in map(Path, record["torch"]["libraries"]):
        name = re.fullmatch(r"lib(.+)\.so[.\d]*", path.name)
        if name and path.is_relative_to(site.resolve()):
            folders[name[1]] = str(path.parent.relative_to(site.resolve()))
        elif name and not re.match(r"(/usr)?/lib|.*/libpython", str(path)):
            folders[name[1]] = str(path.parent)
    return folders


def make_plan(choices: Choices, folder: Path) -> Plan:
    record = choices.record
    private, jobs = record["_private"], record["_private"]["jobs"]
    python, site = record["python"]["executable"], Path(record["torch"]["root"]).parent
    return Plan(
        folder=str(folder),
        python=python or sys.executable,
        pairs=private["pairs"] if "TORCH_CUDA_ARCH_LIST" in choices.variables else [],
        guessed=private["guessed"],
        has_static_stubs=fit.numbers((record["toolkit"] or {}).get("version") or "") >= (13,),
        memory_mib=jobs["budget_mib"],
        cores=jobs["cores"],
        job_mib={"cuda": jobs["cuda_mib"], "torch": jobs["cxx_mib"], "plain": PLAIN_MIB},
        library_dirs=_library_dirs(record, site),
        site_packages=str(site),
        driver_stub=driver_stub(record),
        verify_seconds=private["seconds"] if private["verify"] and python else 0,
        pip=[*pip_command(python or sys.executable, folder), "install"],
        downloads=str(folder),
    )


class Watch:
    def __init__(self, choices: Choices, plan: Plan) -> None:
        self.choices, self.plan, folder = choices, plan, Path(plan.folder)
        plan.save()
        settings = {**choices.record["_private"]["launcher"], "work": plan.downloads}
        Path(plan.launcher_settings).write_text(json.dumps(settings))
        self._log, self._supervisor = folder / "log", folder / "supervise.sh"
        self._log.touch()
        self._events: list[Event] = []
        self._read = 0
        command = [sys.executable, "-ISB", _runtime.MAIN, "foreign.supervise"]
        self._supervisor.write_bytes(os.fsencode(f'exec {shlex.join(command)} "$@"\n'))

    def added_to(self, environment: Mapping[str, str], *folders: str) -> dict[str, str]:
        ours = {plans.LOG: str(self._log), plans.SUPERVISOR: str(self._supervisor)}
        # Torch would put ccache before our wrappers, which then see nothing. We call it after them.
        ours["TORCH_NO_COMPILER_WRAPPER"] = "1"
        return with_hooks({**environment, **ours}, *folders)

    def of(self, kind: str) -> list[Event]:
        """The events of one kind so far. They outlast the folder."""
        if self._log.exists():
            with open(self._log, "rb") as log:
                log.seek(self._read)
                whole, newline, _ = log.read().rpartition(b"\n")
            self._read += len(whole + newline)
            self._events += (plans.parse_event(os.fsdecode(line)) for line in whole.splitlines())
        return [event for event in self._events if event["event"] == kind]

    def notes(self) -> list[str]:
        return list(dict.fromkeys(event["text"] for event in self.of("note")))
