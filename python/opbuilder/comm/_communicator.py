"""The public face of kernels/allreduce."""

from __future__ import annotations

from datetime import timedelta
from types import TracebackType
from typing import Any, NoReturn

import torch
import torch.distributed as dist

from . import _islands, _links
from ._bridge import Bridge
from ._kernels import BACKEND_NAME, KERNELS, load_ops
from ._places import island_of
from ._rendezvous import RankFailedError, Rendezvous

is_compiling = getattr(torch.compiler, "is_dynamo_compiling", None) or torch._utils.is_compiling

MOST_SECONDS = 1e6


def member_of(group: dist.ProcessGroup | None) -> dist.ProcessGroup:
    """The group, or the default one."""
    if not dist.is_available() or not dist.is_initialized():
        raise RuntimeError(
            "There is no process group.\nFix: call torch.distributed.init_process_group() first"
        )
    if dist.get_rank(group) < 0:
        raise ValueError("this process is not a member of the group")
    return dist.group.WORLD if group is None else group


def store_of(group: dist.ProcessGroup) -> dist.Store:
    if hasattr(group, "get_group_store"):
        return group.get_group_store()
    return dist.distributed_c10d._world.pg_map[group][1]


def _seconds(timeout: float | timedelta) -> float:
    seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
    if not isinstance(seconds, int | float) or not 0 < seconds <= MOST_SECONDS:
        raise ValueError(f"timeout must be over 0 and at most 1e6 seconds, not {timeout!r}")
    return float(seconds)


def _exact(device: torch.device | str | int) -> torch.device:
    device = torch.device(device)
    if device.type == "cpu":
        return torch.device("cpu")
    if device.type != "cuda":
        raise ValueError(f"device must be a CPU or a CUDA device, not {device}")
    if (device.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device is {device}, but torch sees {torch.cuda.device_count()} GPUs")
    torch.cuda.init()
    return torch.device("cuda", torch.cuda.current_device()) if device.index is None else device


class Communicator:
    """Sums tensors over a process group. Every rank makes one, and makes the same calls on it.

    device defaults to the current GPU for a group with NCCL, and otherwise to the CPU. timeout
    limits each wait for another rank. With direct=False, all data goes through the backend.
    """

    def __init__(
        self,
        group: dist.ProcessGroup | None = None,
        device: torch.device | str | int | None = None,
        timeout: float | timedelta = 300,
        *,
        direct: bool = True,
    ) -> None:
        group = member_of(group)
        if device is None:
            backend = _links.backends_of(group).get("cuda")
            has_nccl = backend == "nccl" or (
                backend == BACKEND_NAME and torch.cuda.is_initialized()
            )
            device = "cuda" if has_nccl else "cpu"
        self._join(store_of(group), group.rank(), group.size(), device, timeout, direct, group)

    @classmethod
    def _from_store(
        cls, store: dist.Store, rank: int, size: int, device: torch.device | str, timeout: float
    ) -> Communicator:
        """With no group, for a backend that is part of one, and for ranks that are threads."""
        self = cls.__new__(cls)
        self._join(store, rank, size, device, timeout, True, None)
        return self

    def _join(
        self,
        store: dist.Store,
        rank: int,
        size: int,
        device: torch.device | str | int,
        timeout: float | timedelta,
        direct: bool,
        group: dist.ProcessGroup | None,
    ) -> None:
        self.rank, self.world_size, self.timeout = rank, size, _seconds(timeout)
        meeting = Rendezvous(store, rank, size, self.timeout)
        try:
            # Together, so that the others learn the cause, and all can try again.
            meeting.gather(lambda: self._prepare(device))
        except RankFailedError as error:
            raise error.__cause__ or error from None
        self._native, islands = _islands.join(meeting, self.device, direct)
        if len(islands) > 1:
            self._native.set_bridge(Bridge(meeting, group, self._native, islands))
        meeting.finish()
        self.direct_ranks = tuple(island_of(rank, islands))
        self.handle: int = self._native.new_handle()

    def _prepare(self, device: torch.device | str | int) -> None:
        self.device = _exact(device)
        load_ops()
        if self.device.type == "cuda":
            KERNELS.require_cuda("The communicator")

    def all_reduce(self, x: torch.Tensor, out: torch.Tensor | None = None) -> torch.Tensor:
        """The sum of every rank's x, in a new tensor or in out, which may be x."""
        if not is_compiling() and (result := self._native.all_reduce(x, out)) is not None:
            return result
        self._require_tensors(x, x if out is None else out)
        if out is None:
            return torch.ops.opbuilder.all_reduce(x, self.handle)
        if out.shape != x.shape or out.dtype != x.dtype or out.device != x.device:
            self._refuse(ValueError("out must have the shape, dtype and device of x"))
        return out.copy_(torch.ops.opbuilder.all_reduce(x, self.handle))

    def linear_allreduce(
        self, input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
    ) -> torch.Tensor:
        """The sum of every rank's input @ weight.T, plus rank 0's bias."""
        if not is_compiling() and (result := self._native.linear(input, weight, bias)) is not None:
            return result
        self._require_tensors(input, weight, weight if bias is None else bias)
        return torch.ops.opbuilder.linear_allreduce(input, weight, bias, self.handle)

    def allreduce_rmsnorm(
        self, x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor, eps: float = 1e-6
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The RMS norm of h = all_reduce(x) + residual over its last dimension, and h."""
        if not is_compiling() and (pair := self._native.norm(x, residual, weight, eps)) is not None:
            return pair  # type: ignore[no-any-return]
        self._require_tensors(x, residual, weight)
        # A tuple, since torch 2.5 cannot trace a union.
        if not isinstance(eps, (int, float)):
            self._refuse(TypeError(f"eps must be a number, not {type(eps).__name__}"))
        return torch.ops.opbuilder.allreduce_rmsnorm(x, residual, weight, eps, self.handle)  # type: ignore[no-any-return]

    def synchronize(self) -> None:
        """Waits for the current stream, and raises if a call or a graph's replay has failed."""
        self._native.synchronize()

    def close(self) -> None:
        """Frees the shared memory. On GPUs it waits for the other ranks to close too."""
        self._native.close("")

    def __enter__(self) -> Communicator:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._native.close("" if kind is None else f"it raised {kind.__name__}")

    def _require_tensors(self, *arguments: Any) -> None:
        for argument in arguments:
            if not isinstance(argument, torch.Tensor):
                self._refuse(TypeError(f"expected a tensor, not {type(argument).__name__}"))

    def _refuse(self, error: Exception) -> NoReturn:
        self._native.count_refusal()
        raise error
