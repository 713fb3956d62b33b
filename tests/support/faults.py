"""Ranks that die, stop, stay away or disagree. Each check holds on any device and over any path."""

import os
import signal
import time

import pytest

from support import ranks
from support.ranks import torch

# What the culprit does in place of its call, and what the others are then told.
MISHAPS = {
    "killed": (lambda _: os.kill(os.getpid(), signal.SIGKILL), "rank 1 is gone"),
    "stopped": (lambda _: os.kill(os.getpid(), signal.SIGSTOP), "rank 1 did not answer within 3 s"),
    "absent": (lambda _: time.sleep(600), "rank 1 did not answer within 3 s"),
}


def _sum(count, dtype=torch.float32):
    return lambda comm: comm.all_reduce(torch.ones(count, dtype=dtype, device=comm.device))


def _norm(*shape):
    def call(comm):
        x = torch.ones(shape, device=comm.device)
        return comm.allreduce_rmsnorm(x, x, x[0])

    return call


def _sum_after_a_refusal(comm):
    with pytest.raises(TypeError):
        _sum(8, torch.int64)(comm)
    return _sum(8)(comm)


def _linear(comm):
    return comm.linear_allreduce(*(torch.ones(n, 3, device=comm.device) for n in (1, 8)))


# The others' call, the culprit's, and part of the message.
DISAGREEMENTS = {
    "size": (_sum(8), _sum(9), "rank 1 called all_reduce on 9 float32 elements"),
    "empty": (_sum(8), _sum(0), "rank 1 called all_reduce on 0 float32"),
    "pieces": (_sum(1 << 22), _sum(1 << 23), "rank 1 called all_reduce on 8388608 float32"),
    "dtype": (_sum(8, torch.float16), _sum(8, torch.bfloat16), "rank 1 .* on 8 bfloat16"),
    "operation": (_sum(8), _linear, "rank 1 called linear_allreduce on 8"),
    "width": (_norm(2, 4), _norm(4, 2), "rank 1 called allreduce_rmsnorm .* in rows of 2"),
    "refusal": (_sum(8), _sum_after_a_refusal, "rank 1 .* after 1 refused calls"),
}


def check_mishap(name, size=3, **options):
    act, message = MISHAPS[name]

    def main(rank):
        comm = join(3, **options)
        assert _sum(8)(comm).tolist() == [size] * 8
        if rank == 1:
            act(comm)
        with ranks.raises_within(10, message):
            _sum(8)(comm)
        with pytest.raises(RuntimeError, match=f"cannot be used after this error: .*{message}"):
            _sum(8)(comm)
        comm.close()
        return rank

    assert len(ranks.in_group(size, main, casualties=[1])) == size - 1


def join(timeout, device="cpu", **options):
    # Starting up on a busy machine may take longer than the limit that is under test.
    torch.zeros(1, device=device)
    ranks.dist.barrier()
    return ranks.communication.Communicator(device=device, timeout=timeout, **options)


def check_disagreements(size=3, **options):
    def main(rank):
        for usual, odd, message in DISAGREEMENTS.values():
            with join(60, **options) as comm:
                with ranks.raises_within(30, f"the ranks disagree: .*{message}"):
                    (odd if rank == 1 else usual)(comm)
                ranks.dist.barrier()
        return rank

    assert len(ranks.in_group(size, main)) == size
