"""Decides how a backend's GPU tensors travel. That waits for the first, which names the GPU."""

from __future__ import annotations

import contextlib
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from . import _trial
from ._carriers import carrier
from ._communicator import Communicator
from ._rendezvous import Rendezvous


class Gpus:
    """Called by kernels/c10d. It must not hold the process group, which holds it."""

    def __init__(self, meeting: Rendezvous, gloo: Any, group: Any, nccl_options: Any) -> None:
        self._meeting, self._gloo, self._options = meeting, gloo, nccl_options
        self._names = {
            "group_name": group.group_id,
            "global_ranks_in_group": list(group.global_ranks_in_group),
        }
        self._nccl: Any = None
        self._communicator: Communicator | None = None

    def exist(self) -> bool:
        return bool(torch.cuda.device_count())

    def are_in_use(self) -> bool:
        return bool(torch.cuda.is_initialized())

    def carried_nccl(self, device: torch.device) -> dist.ProcessGroup:
        return carrier(self._nccl_for(device))

    def _nccl_for(self, device: torch.device) -> Any:
        if self._nccl is None:
            if not dist.is_nccl_available():
                raise RuntimeError("GPU tensors are sent and received by NCCL, which torch lacks")
            meeting, options = self._meeting, self._options or dist.ProcessGroupNCCL.Options()
            options._timeout = timedelta(seconds=meeting.timeout)
            for name, value in {**self._names, "lazy_init": True}.items():
                if hasattr(options, name):
                    setattr(options, name, value)
            arguments = dist.PrefixStore("nccl", meeting.store), meeting.rank, meeting.size, options
            # The first operation may be a send. The newest plain class needs all ranks for that.
            lazy = getattr(torch._C._distributed_c10d, "ProcessGroupNCCLLazy", None)
            self._nccl = lazy(*arguments, device) if lazy else dist.ProcessGroupNCCL(*arguments)
        return self._nccl

    def open(self, device: torch.device) -> tuple[Any, int, int]:
        """The real backend, our communicator's handle, and the most bytes that it is to sum."""
        cards = self._meeting.gather(lambda: _card(device))
        # NCCL refuses two ranks on one card.
        shares_a_card = None not in cards and len(set(cards)) < len(cards)
        has_nccl = dist.is_nccl_available() and not shares_a_card
        real = self._nccl_for(device) if has_nccl else self._gloo
        self._communicator, most_bytes = _trial.proven(
            self._meeting, device, lambda x: real.allreduce([x]).wait()
        )
        return carrier(real), self._communicator.handle if self._communicator else -1, most_bytes

    def close(self) -> None:
        communicator, self._communicator = self._communicator, None
        # Another rank may have gone first, which is no fault by now.
        with contextlib.suppress(RuntimeError):
            if communicator:
                communicator.close()


def _card(device: torch.device) -> str | None:
    """None before torch 2.5."""
    uuid = getattr(torch.cuda.get_device_properties(device), "uuid", None)
    return None if uuid is None else str(uuid)
