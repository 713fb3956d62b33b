"""Messages between pairs of ranks, through a backend of torch.distributed."""

from __future__ import annotations

import time
import weakref
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from ._kernels import BACKEND_NAME
from ._rendezvous import Rendezvous, time_until

Parcels = dict[int, torch.Tensor]

# Apart from those that the group's owner is likely to use.
TAG = 0x0B1D


class GlooLink:
    """Its waits are on the host, so it can say who is missing."""

    def __init__(self, group: Any) -> None:
        self._group = group

    @classmethod
    def private(cls, meeting: Rendezvous, name: str) -> GlooLink:
        store = dist.PrefixStore(name, meeting.store)
        limit = timedelta(seconds=meeting.timeout)
        return cls(
            meeting.bounded(lambda: dist.ProcessGroupGloo(store, meeting.rank, meeting.size, limit))
        )

    def try_transfer(self, sends: Parcels, receives: Parcels, deadline: float) -> dict[int, bool]:
        """Gives the ranks with which it failed, and for each whether its connection had closed."""
        failures: dict[int, bool] = {}
        works = []
        for start, parcels in ((self._group.recv, receives), (self._group.send, sends)):
            for rank, tensor in parcels.items():
                try:
                    works.append((rank, start([tensor], rank, TAG)))
                except RuntimeError:
                    failures[rank] = True
        for rank, work in works:
            try:
                work.wait(time_until(deadline))
            except RuntimeError:
                failures.setdefault(rank, time.monotonic() < deadline - 0.01)
        return failures

    def transfer(self, sends: Parcels, receives: Parcels, deadline: float) -> None:
        # Gloo sends only from the host's memory.
        staged = {
            rank: tensor if tensor.is_cpu else torch.empty_like(tensor, device="cpu")
            for rank, tensor in receives.items()
        }
        outgoing = {rank: tensor.cpu() for rank, tensor in sends.items()}
        if failures := self.try_transfer(outgoing, staged, deadline):
            raise RuntimeError(f"a transfer with rank {min(failures)} failed")
        for rank, tensor in receives.items():
            tensor.copy_(staged[rank])

    def close(self) -> None:
        del self._group


class GroupLink:
    """For NCCL and its like, which queue on the device and keep their own time limit."""

    def __init__(self, group: dist.ProcessGroup, device: torch.device) -> None:
        self._group = weakref.ref(group)
        # NCCL needs every rank for its first call.
        dist.all_reduce(torch.zeros(1, device=device), group=group)

    def transfer(self, sends: Parcels, receives: Parcels, deadline: float) -> None:
        group = self._group()
        if group is None:
            raise RuntimeError("the process group was destroyed")
        operations = [
            dist.P2POp(start, tensor, dist.get_global_rank(group, rank), group)
            for start, parcels in ((dist.irecv, receives), (dist.isend, sends))
            for rank, tensor in parcels.items()
        ]
        for work in dist.batch_isend_irecv(operations):
            work.wait()

    def close(self) -> None:
        """The group is the user's, and stays open."""


def backends_of(group: dist.ProcessGroup) -> dict[str, str]:
    """By device type."""
    pairs = (pair.split(":") for pair in str(dist.get_backend_config(group)).split(","))
    return {device: backend for device, backend in pairs}


def for_data(
    meeting: Rendezvous, group: dist.ProcessGroup | None, device: torch.device
) -> GlooLink | GroupLink:
    backend = "gloo" if group is None else backends_of(group).get(device.type, "gloo")
    is_gloo = backend == "gloo" or (backend == BACKEND_NAME and device.type == "cpu")
    if group is not None and not is_gloo:
        return GroupLink(group, device)
    # Not the group's own instance: a wait that runs out closes all of its connections.
    return GlooLink.private(meeting, "data")
