"""Tries our all-reduce against a group's real backend, so that it is used only where it wins."""

from __future__ import annotations

import functools
import logging
import time
import warnings
from collections.abc import Callable

import torch

from . import _handover
from ._communicator import MOST_SECONDS, Communicator
from ._kernels import KERNELS
from ._rendezvous import RankFailedError, Rendezvous

Sum = Callable[[torch.Tensor], object]

SIZES = (4 << 10, 32 << 10, 256 << 10, 1 << 20, 8 << 20)
CALLS = 10

log = logging.getLogger("opbuilder.comm")


def proven(
    meeting: Rendezvous, device: torch.device, theirs: Sum
) -> tuple[Communicator | None, int]:
    """Our communicator for these GPUs, and the most bytes that it should sum, or (None, 0)."""
    # Between hosts, NCCL itself sums within each first.
    if meeting.size == 1 or len(set(meeting.gather(_handover.reach))) > 1 or not torch.version.cuda:
        return None, 0
    try:
        meeting.gather(lambda: KERNELS.require_cuda("A tensor"))
        timeout = min(meeting.timeout, MOST_SECONDS)
        comm = Communicator._from_store(meeting.store, meeting.rank, meeting.size, device, timeout)
    except RankFailedError as error:
        warnings.warn(f"OpBuilder's GPU all-reduce is not used, since {error}", stacklevel=2)
        return None, 0
    most_bytes = 0
    if len(comm.direct_ranks) == meeting.size:
        comm._native.launch_at_once()
        comm._native.set_on_trial(True)
        most_bytes = largest_win(meeting, comm, theirs)
    if not most_bytes:
        comm._native.close("the group's backend is used")
        return None, 0
    comm._native.set_on_trial(False)
    return comm, most_bytes


def largest_win(meeting: Rendezvous, comm: Communicator, theirs: Sum) -> int:
    """The size up to which ours is faster. Zero if any result of any rank differs."""
    most_bytes = 0
    for size in SIZES:
        # A failure of ours must leave no rank waiting in the backend, so the two take turns.
        terms = _terms(comm, size)
        # In float32, since an old Gloo has no bfloat16.
        sums = [term.to(torch.float32, copy=True) for term in terms]
        for total in sums:
            theirs(total)
        their_time = _seconds(theirs, terms[0])
        try:
            times = meeting.gather(
                functools.partial(_check_and_time, comm, terms, sums, their_time)
            )
        except RankFailedError as error:
            message = f"OpBuilder's GPU all-reduce failed its test, and is not used: {error}"
            warnings.warn(message, stacklevel=2)
            return 0
        ours, backend = map(max, zip(*times, strict=True))
        log.info("%d bytes: ours %.1f us, the backend's %.1f us", size, 1e6 * ours, 1e6 * backend)
        if not is_win(ours, backend):
            break
        most_bytes = size
    return most_bytes


def is_win(ours: float, theirs: float) -> bool:
    """By a margin, so that noise seldom decides."""
    return ours < 0.9 * theirs


def _terms(comm: Communicator, size: int) -> list[torch.Tensor]:
    """Small integers, whose sum is exact in any order."""
    generator = torch.Generator(comm.device).manual_seed(comm.rank)
    return [
        torch.randint(8, (size // dtype.itemsize,), generator=generator, device=comm.device).to(
            dtype
        )
        for dtype in (torch.float32, torch.bfloat16, torch.float16)
    ]


def _check_and_time(
    comm: Communicator, terms: list[torch.Tensor], sums: list[torch.Tensor], their_time: float
) -> tuple[float, float]:
    def ours(x: torch.Tensor) -> torch.Tensor:
        torch.ops.opbuilder._all_reduce_(x, comm.handle)
        return x

    # Other data in each call and no wait between them, so that a stale read would show.
    wrong = sum(
        (ours(term.roll(shift)) != total.roll(shift)).sum()
        for term, total in zip(terms, sums, strict=True)
        for shift in range(CALLS)
    )
    our_time = _seconds(ours, terms[0])
    comm.synchronize()
    if wrong:
        raise RuntimeError(f"{int(wrong)} sums differ from the backend's")
    return our_time, their_time


def _seconds(all_reduce: Sum, like: torch.Tensor) -> float:
    """Of one call, in the best of a few rounds. The first round also lines the ranks up."""
    x, rounds = torch.zeros_like(like), []
    for _ in range(4):
        start = time.perf_counter()
        for _ in range(CALLS):
            all_reduce(x)
        if x.is_cuda:
            torch.cuda.current_stream(x.device).synchronize()
        rounds.append((time.perf_counter() - start) / CALLS)
    return min(rounds[1:])
