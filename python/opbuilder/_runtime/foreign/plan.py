"""What the command tells the build, and what the build reports back, through one folder."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..gpu_code import number_of

#: Names the log. Each line is an event: a JSON object, or from a shell script, plain words.
LOG = "_OPBUILDER_RUN_LOG"
#: Names the script that the compilers' wrappers hand their command to.
SUPERVISOR = "_OPBUILDER_SUPERVISOR"
#: Names the folder of the project that is being built.
PROJECT = "_OPBUILDER_PROJECT"

Event = dict[str, Any]


class Plan(NamedTuple):
    folder: str
    python: str
    #: The chosen ones, each like 90/sm_90 or 90/compute_90. Empty if no CUDA code is to be built.
    pairs: list[str]
    #: Whether they are only torch's list.
    guessed: bool
    #: Whether nvcc keeps a kernel template to the file that defines it, as CUDA 13 does.
    has_static_stubs: bool
    memory_mib: int
    cores: int
    #: What one compiler is expected to take, by its `Command.kind`.
    job_mib: dict[str, int]
    #: The folder of each library that torch loads, by its name for -l. A relative one starts at
    #: `site_packages`, which holds torch.
    library_dirs: dict[str, str]
    site_packages: str
    driver_stub: str
    #: The seconds that a module gets to load. With 0, none is loaded as it is linked.
    verify_seconds: int
    #: The start of a command that installs with pip, and a folder to install into.
    pip: list[str]
    downloads: str
    #: Whether the result is proven before it is used, and then cached.
    makes_wheel: bool = False
    #: Whether nobody is likely to step through the result in a debugger.
    is_release: bool = False

    @property
    def gpus(self) -> list[int]:
        return sorted({number_of(pair) for pair in self.pairs})

    @property
    def launcher_settings(self) -> str:
        return os.path.join(self.folder, "launcher.json")

    def save(self) -> None:
        with open(os.path.join(self.folder, "plan.json"), "w") as file:
            json.dump(self._asdict(), file)

    def report(self, event: str, **details: object) -> None:
        line = json.dumps({"event": event, **details}) + "\n"
        # The command may have ended before one of its children.
        with contextlib.suppress(OSError), open(os.path.join(self.folder, "log"), "ab", 0) as log:
            log.write(line.encode())

    def note(self, text: str) -> None:
        """Names a mend in the summary."""
        self.report("note", text=text)

    @contextlib.contextmanager
    def shared(self) -> Iterator[dict[str, Any]]:
        """State that the build's compilers have in common, for one of them at a time."""
        if sys.platform == "win32":
            raise NotImplementedError
        import fcntl

        with open(os.path.join(self.folder, "shared.json"), "a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            state = json.loads(file.read() or "{}")
            yield state
            file.truncate(0)
            json.dump(state, file)


def load() -> Plan | None:
    """None once the command that made it has ended."""
    try:
        with open(os.path.join(os.path.dirname(os.environ[LOG]), "plan.json")) as file:
            return Plan(**json.load(file))
    except (KeyError, OSError):
        return None


def parse_event(line: str) -> Event:
    with contextlib.suppress(ValueError):
        if line.startswith("{"):
            return dict(json.loads(line))
    event, _, text = line.partition(" ")
    return {"event": event, "text": text}
