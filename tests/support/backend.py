"""Checks that every rank of a group with our backend runs together, on one host or on several."""

import contextlib
import os
import re
import signal
import time
from datetime import timedelta

import pytest

from support import ranks
from support.allreduce import TYPES, assert_same, draw, guarded, in_rank_order
from support.ranks import dist, torch

# Newer torches deprecate the old names.
all_gather_single = getattr(dist, "all_gather_single", None) or dist.all_gather_into_tensor
reduce_scatter_single = getattr(dist, "reduce_scatter_single", None) or dist.reduce_scatter_tensor


def run(size, main, **options):
    # Once, and not in each rank.
    assert ranks.communication._backend.BACKEND.module
    return ranks.in_group(size, main, backend="opbuilder", **options)


@contextlib.contextmanager
def profiled():
    """Gives a list that afterwards has each collective, such as gloo:all_reduce."""
    names = []
    with torch.autograd.profiler.profile() as profile:
        yield names
    found = (event.name for event in profile.function_events)
    names.extend(name for name in found if re.match(r"(opbuilder|gloo|nccl):\w", name))


def terms_of(seed, shape, dtype, group=None, exact=False):
    """Every rank's tensor. Exact ones have one sum in any order."""
    terms = [draw(seed * 100 + rank, shape, dtype) for rank in range(dist.get_world_size(group))]
    return [term.sign() * (rank + 1) for rank, term in enumerate(terms)] if exact else terms


def check_sums(lengths, group=None, types=TYPES, exact=False, scatter=True):
    rank, size = dist.get_rank(group), dist.get_world_size(group)
    for seed, length in enumerate(lengths):
        for dtype in types:
            terms = terms_of(seed, [size, length], dtype, group, exact)
            total, is_async = in_rank_order(terms), (seed + rank) % 2 == 0
            op = dist.ReduceOp.AVG if seed % 3 == 2 else dist.ReduceOp.SUM
            total = total / size if seed % 3 == 2 else total
            # The ranks differ in alignment, and in whether they wait.
            x, memory = guarded(terms[rank], "cpu", 1 + rank)
            finish(dist.all_reduce(x, op, group, is_async))
            assert_same(x, total)
            out, out_memory = guarded(torch.zeros_like(total[0]), "cpu", 1 + rank)
            if scatter:
                x = terms[rank].clone()
                finish(reduce_scatter_single(out, x.flatten(), op, group, is_async))
                assert_same(out, total[rank])
                assert_same(x, terms[rank])
                finish(dist.reduce_scatter(x[rank], list(x), op, group, is_async))
                assert_same(x[rank], total[rank])
            for whole in (memory, out_memory):
                assert (whole[: 1 + rank] == 123).all() and (whole[-16:] == 123).all()


def check_moves(lengths, group=None):
    rank, size = dist.get_rank(group), dist.get_world_size(group)
    for seed, length in enumerate(lengths):
        dtype = [torch.float32, torch.int8, torch.int64, torch.bfloat16][seed % 4]
        terms = [term.to(dtype) for term in terms_of(seed, [length], torch.float32, group)]
        out, is_async = torch.zeros(size, length, dtype=dtype), (seed + rank) % 2 == 0
        finish(all_gather_single(out.view(-1), terms[rank], group, is_async))
        assert torch.equal(out, torch.stack(terms))
        out.zero_()[rank] = terms[rank]
        finish(dist.all_gather(list(out), out[rank], group, is_async))
        assert torch.equal(out, torch.stack(terms))
        root, x = seed % size, terms[rank].clone()
        source = root if group is None else dist.get_global_rank(group, root)
        finish(dist.broadcast(x, source, group, is_async))
        assert torch.equal(x, terms[root])
        finish(dist.barrier(group or dist.group.WORLD, is_async))


def finish(work):
    assert work is None or work.wait()


def impatient_group(seconds=3):
    # Starting up on a busy machine may take longer than the limit that is under test.
    dist.barrier()
    return dist.new_group(timeout=timedelta(seconds=seconds))


MISHAPS = {
    "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "stopped": lambda: os.kill(os.getpid(), signal.SIGSTOP),
    "absent": lambda: time.sleep(600),
}


def meet_mishap(name, culprit, message):
    group = impatient_group()
    dist.all_reduce(torch.ones(8), group=group)
    if dist.get_rank() == culprit:
        MISHAPS[name]()
    with ranks.raises_within(10, message):
        dist.all_reduce(torch.ones(8), group=group)
    with pytest.raises(RuntimeError, match=f"cannot be used after this error: .*{message}"):
        dist.all_reduce(torch.ones(8), group=group)
    return group
