"""Makes a rank's native communicator, joined to those of the ranks that can share memory."""

from __future__ import annotations

import warnings
from typing import Any

import torch

from . import _handover
from ._kernels import KERNELS
from ._places import Places, island_of
from ._rendezvous import RankFailedError, Rendezvous


def join(meeting: Rendezvous, device: torch.device, share: bool) -> tuple[Any, list[range]]:
    """This rank's native communicator, and the group's islands."""
    kernels = KERNELS.module

    def make(*members: Any) -> Any:
        return kernels.Communicator(*members, device)

    with _handover.Receiver() as receiver:
        kind = f"{device.type} with interface {kernels.interface}"
        places = Places(meeting, receiver, kind, share)
        islands = places.islands(kernels.max_gpus if device.type == "cuda" else kernels.max_ranks)
        native = places.attach(islands, kernels, make)
        if device.type == "cpu":
            return native, islands
        try:
            _map_gpus(meeting, native, island_of(meeting.rank, islands))
        except RankFailedError as error:
            warnings.warn(
                f"The GPUs have no peer access, so the group's backend is used: {error}",
                stacklevel=4,
            )
            native.close("there is no peer access")
            islands = places.islands(1)
            native = places.attach(islands, kernels, make)
        return native, islands


def _map_gpus(meeting: Rendezvous, native: Any, island: range) -> None:
    alone = len(island) == 1
    with torch.cuda.device(native.device):
        addresses = meeting.gather(lambda: alone or native.address().hex())
        meeting.gather(
            lambda: alone or native.connect([bytes.fromhex(addresses[i]) for i in island])
        )
        meeting.gather(lambda: alone or native.confirm())
