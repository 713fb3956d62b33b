"""Finds the ranks that can share memory, and hands it to them.

An island is a run of such ranks, numbered in a row.
"""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Callable
from typing import Any

from . import _handover
from ._rendezvous import Rendezvous


def split(places: list[str | None], most: int) -> list[range]:
    """Ranks whose place is None stay alone."""
    islands, start = [], 0
    for place, run in itertools.groupby(places):
        end = start + len(list(run))
        step = 1 if place is None else most
        islands += [range(first, min(first + step, end)) for first in range(start, end, step)]
        start = end
    return islands


def island_of(rank: int, islands: list[range]) -> range:
    return next(island for island in islands if rank in island)


def _allowed_cpus() -> list[int]:
    if sys.platform == "win32":
        return []
    return sorted(os.sched_getaffinity(0))


class Places:
    """Every rank makes one, with the same kind, and makes the same calls on it."""

    def __init__(
        self, meeting: Rendezvous, receiver: _handover.Receiver, kind: str, share: bool = True
    ) -> None:
        self._meeting, self._receiver = meeting, receiver
        self._ranks = meeting.gather(
            lambda: {
                "kind": kind,
                "place": _handover.reach() if share else None,
                "socket": receiver.name,
                "cpus": _allowed_cpus(),
            }
        )

        def require_same_kind() -> None:
            if kind != self._ranks[0]["kind"]:
                raise ValueError(f"it is on {kind}, but rank 0 is on {self._ranks[0]['kind']}")

        meeting.gather(require_same_kind)

    def islands(self, most: int) -> list[range]:
        return split([rank["place"] for rank in self._ranks], most)

    def attach(self, islands: list[range], kernels: Any, make: Callable[..., Any]) -> Any:
        """What make(descriptor, rank, size, first rank, cores, timeout) gives for our island."""
        meeting, ranks = self._meeting, self._ranks
        island = island_of(meeting.rank, islands)
        cores = len({cpu for rank in island for cpu in ranks[rank]["cpus"]})
        members = island.index(meeting.rank), len(island), island[0], cores, meeting.timeout
        native = None

        def hand_out() -> None:
            nonlocal native
            if meeting.rank != island[0]:
                return
            descriptor = kernels.create_segment()
            # It owns the descriptor from here on.
            native = make(descriptor, *members)
            for rank in island[1:]:
                _handover.send(ranks[rank]["socket"], descriptor, meeting.timeout)

        def take() -> None:
            nonlocal native
            if native is None:
                native = make(self._receiver.take(), *members)

        meeting.gather(hand_out)
        meeting.gather(take)
        return native
