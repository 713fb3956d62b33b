"""Joins the ranks that can share memory. An island is a run of such ranks, numbered in a row."""

from __future__ import annotations

import itertools
import os
import sys
import warnings
from typing import Any

import torch

from . import _handover
from ._kernels import KERNELS
from ._rendezvous import RankFailedError, Rendezvous


def split(places: list[str | None], most: int) -> list[range]:
    """Ranks whose place is None stay alone."""
    islands, start = [], 0
    for place, run in itertools.groupby(places):
        end = start + len(list(run))
        step = 1 if place is None else most
        islands += [range(first, min(first + step, end)) for first in range(start, end, step)]
        start = end
    return islands


def _allowed_cpus() -> list[int]:
    if sys.platform == "win32":
        return []
    return sorted(os.sched_getaffinity(0))


def join(meeting: Rendezvous, device: torch.device, share: bool) -> tuple[Any, list[range]]:
    """This rank's native communicator, and the group's islands."""
    kernels = KERNELS.module
    with _handover.Receiver() as receiver:
        ranks = meeting.gather(
            lambda: {
                "kind": f"{device.type} with interface {kernels.interface}",
                "place": _handover.reach() if share else None,
                "socket": receiver.name,
                "cpus": _allowed_cpus(),
            }
        )
        meeting.gather(lambda: _require_same_kind(ranks, meeting.rank))
        most = kernels.max_gpus if device.type == "cuda" else kernels.max_ranks
        islands = split([rank["place"] for rank in ranks], most)
        native = _attach(meeting, device, _own(islands, meeting.rank), ranks, receiver)
        if device.type == "cpu":
            return native, islands
        try:
            _map_gpus(meeting, native, _own(islands, meeting.rank))
        except RankFailedError as error:
            warnings.warn(
                f"The GPUs have no peer access, so the group's backend is used: {error}",
                stacklevel=4,
            )
            native.close("there is no peer access")
            islands = split([None] * meeting.size, most)
            native = _attach(meeting, device, _own(islands, meeting.rank), ranks, receiver)
        return native, islands


def _own(islands: list[range], rank: int) -> range:
    return next(island for island in islands if rank in island)


def _require_same_kind(ranks: list[dict[str, Any]], rank: int) -> None:
    if ranks[rank]["kind"] != ranks[0]["kind"]:
        raise ValueError(f"it is on {ranks[rank]['kind']}, but rank 0 is on {ranks[0]['kind']}")


def _attach(
    meeting: Rendezvous,
    device: torch.device,
    island: range,
    ranks: list[dict[str, Any]],
    receiver: _handover.Receiver,
) -> Any:
    cores = len({cpu for rank in island for cpu in ranks[rank]["cpus"]})
    members = island.index(meeting.rank), len(island), island[0], cores, meeting.timeout
    native = None

    def hand_out() -> None:
        nonlocal native
        if meeting.rank != island[0]:
            return
        descriptor = KERNELS.module.create_segment()
        # It owns the descriptor from here on.
        native = KERNELS.module.Communicator(descriptor, *members, device)
        for rank in island[1:]:
            _handover.send(ranks[rank]["socket"], descriptor, meeting.timeout)

    def take() -> None:
        nonlocal native
        if native is None:
            native = KERNELS.module.Communicator(receiver.take(), *members, device)

    meeting.gather(hand_out)
    meeting.gather(take)
    return native


def _map_gpus(meeting: Rendezvous, native: Any, island: range) -> None:
    alone = len(island) == 1
    with torch.cuda.device(native.device):
        addresses = meeting.gather(lambda: alone or native.address().hex())
        meeting.gather(
            lambda: alone or native.connect([bytes.fromhex(addresses[i]) for i in island])
        )
        meeting.gather(lambda: alone or native.confirm())
