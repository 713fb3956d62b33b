"""Sums over several islands. A backend's own all-reduce would not keep to fp32 and rank order."""

from __future__ import annotations

import time
import weakref
from typing import Any

import torch
import torch.distributed as dist

from . import _links
from ._kernels import KERNELS
from ._rendezvous import GRACE, Rendezvous, silence

# In place of a call.
FAILED = b"\xff" * 16


class Bridge:
    def __init__(
        self,
        meeting: Rendezvous,
        group: dist.ProcessGroup | None,
        native: Any,
        islands: list[range],
    ) -> None:
        self._rank, self._timeout, self._islands = meeting.rank, meeting.timeout, islands
        self._others = [rank for rank in range(meeting.size) if rank != meeting.rank]
        self._meeting = meeting
        self._native = weakref.proxy(native)
        self._control = _links.GlooLink.private(meeting, "control")
        self._data = _links.for_data(meeting, group, native.device)

    def __call__(self, x: torch.Tensor, call: bytes) -> torch.Tensor:
        # A backend that is given two sizes hangs, or ends the process.
        for rank, theirs in self._roll_call(call, time.monotonic() + self._timeout).items():
            if theirs == FAILED:
                raise RuntimeError(f"the last call failed on rank {rank}")
            if theirs != call:
                raise RuntimeError(KERNELS.module.disagreement(self._rank, call, rank, theirs))
        if x.numel() == 0:
            return x
        deadline = time.monotonic() + self._timeout
        algorithm = self._scatter if len(self._islands) > len(self._others) else self._relay
        try:
            total = algorithm(x.detach().view(-1), deadline)
        except RuntimeError as error:
            # Those who wait for this rank must come to the roll call too.
            self._native.leave_channel(str(error).partition("\n")[0])
            self._data.close()
            # The rank that we waited for may only have been waiting for another.
            self._roll_call(FAILED, deadline + GRACE)
            raise
        return total.masked_fill_(total.isnan(), torch.nan).view(x.shape)

    def _roll_call(self, word: bytes, deadline: float) -> dict[int, bytes]:
        own = torch.frombuffer(bytearray(word), dtype=torch.uint8)
        answers = {rank: torch.empty_like(own) for rank in self._others}
        failures = self._control.try_transfer(dict.fromkeys(answers, own), answers, deadline)
        if failures:
            raise RuntimeError(self._blame(failures))
        return {rank: bytes(answer.tolist()) for rank, answer in answers.items()}

    def _blame(self, closed: dict[int, bool]) -> str:
        # A rank that waits for a silent one is silent too, until its own last roll call runs out.
        patience = 2 * GRACE if len(closed) > 1 and not all(closed.values()) else 0
        culprits = self._meeting.give_up(sorted(closed), patience)
        silent = [rank for rank in culprits if not closed[rank]]
        reasons = [silence(silent, self._timeout)] if silent else []
        reasons += [
            f"rank {rank} is gone: its connection closed" for rank in culprits if closed[rank]
        ]
        return ", and ".join(reasons)

    def _relay(self, x: torch.Tensor, deadline: float) -> torch.Tensor:
        """Each island adds its ranks to the sum so far, and its first rank hands that on."""
        firsts = [island[0] for island in self._islands]
        is_first = self._rank in firsts
        partial = x.to(torch.float32, copy=True)
        if is_first and self._rank != 0:
            so_far = torch.empty_like(partial)
            self._data.transfer({}, {firsts[firsts.index(self._rank) - 1]: so_far}, deadline)
            partial += so_far
        self._native.sum_within_channel(partial)

        if self._rank >= firsts[-1]:
            total = partial.to(x.dtype)
            if is_first:
                self._data.transfer(dict.fromkeys(firsts[:-1], total), {}, deadline)
            return total
        # Adding -0 changes nothing, so the second sum is a broadcast.
        total = torch.full_like(x, -0.0)
        if is_first:
            self._data.transfer({firsts[firsts.index(self._rank) + 1]: partial}, {}, deadline)
            self._data.transfer({}, {firsts[-1]: total}, deadline)
        self._native.sum_within_channel(total)
        return total

    def _scatter(self, x: torch.Tensor, deadline: float) -> torch.Tensor:
        """Where no ranks share memory, each sums one share, and sends it to all."""
        total = torch.empty_like(x)
        parts, totals = (tensor.tensor_split(len(self._islands)) for tensor in (x, total))
        own = totals[self._rank]
        owners = [rank for rank in self._others if parts[rank].numel()]
        terms = {rank: torch.empty_like(own) for rank in self._others if own.numel()}
        self._data.transfer({rank: parts[rank] for rank in owners}, terms, deadline)

        partial = torch.full_like(own, -0.0, dtype=torch.float32)
        for _, term in sorted({**terms, self._rank: parts[self._rank]}.items()):
            partial += term
        own.copy_(partial)
        self._data.transfer(
            dict.fromkeys(terms, own), {rank: totals[rank] for rank in owners}, deadline
        )
        return total
