"""Shares memory and cores among the compilers of one build, however many it starts."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from .plan import Plan


class Grant(NamedTuple):
    threads: int
    #: Whether nothing may run beside it.
    is_alone: bool


def _running(state: dict[str, Any]) -> dict[str, list[int]]:
    """The memory and the threads of each compiler, by its supervisor's process."""
    running: dict[str, list[int]] = state.setdefault("running", {})
    for pid in list(running):
        try:
            os.kill(int(pid), 0)
        except OSError:
            del running[pid]
    return running


def _try_to_start(plan: Plan, kind: str, threads: int, useful: int) -> Grant | None:
    with plan.shared() as state:
        running, cores = _running(state), state.get("cores", plan.cores)
        job = max(plan.job_mib[kind], state.get(f"peak {kind}", 0))
        free_mib = plan.memory_mib - sum(mib for mib, _ in running.values())
        free_cores = cores - sum(count for _, count in running.values())
        # Nothing will start after the last ones, so their threads get the cores that fall idle.
        is_last = free_cores > 0 and 0 < state.get("unstarted", 0) <= cores
        most = min(useful, cores) if is_last else min(threads, free_cores)
        granted = max(min(most, free_mib // job), 0 if running else 1)
        if not granted:
            return None
        state["unstarted"] = state.get("unstarted", 0) - 1
        running[str(os.getpid())] = [granted * job, 1 if is_last else granted]
        return Grant(granted, cores == 1 and len(running) == 1)


@contextlib.contextmanager
def reserved(plan: Plan, kind: str, threads: int, useful: int) -> Iterator[Grant]:
    """Waits until there is room for a compiler. Each of nvcc's threads counts as one.

    It asks for `threads`, and could keep `useful` busy.
    """
    while not (grant := _try_to_start(plan, kind, threads, useful)):
        time.sleep(0.25)
    try:
        yield grant
    finally:
        with plan.shared() as state:
            _running(state).pop(str(os.getpid()), None)


def learn(plan: Plan, kind: str, peak_mib: int) -> None:
    """A project's next file may be as heavy as its heaviest so far."""
    with plan.shared() as state:
        state[f"peak {kind}"] = max(state.get(f"peak {kind}", 0), peak_mib)


def halve(plan: Plan) -> int:
    """For a compiler that has run out of memory, and still holds its reservation."""
    with plan.shared() as state:
        busy = sum(count for _, count in _running(state).values())
        cores: int = max(1, min(busy // 2, state.get("cores", plan.cores)))
        state["cores"] = cores
        return cores
