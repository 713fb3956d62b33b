"""Tells replicas from shards where no wrapper says which they are: replicas have one norm.

Each rank compares with the next, through the store. A collective would hang, or be paired with
another, if some rank has no such optimizer.
"""

from __future__ import annotations

import json
import math
import time

import torch.distributed as dist

# How long to wait before a rank is taken to step alone.
PATIENCE = 5.0

# Of all this process's optimizers, which other ranks may step in another order.
_posted: list[float] = []


def _is_among(norm: float, norms: list[float]) -> bool:
    # -1 is an overflow. Unlike GPUs may differ by rounding.
    return any(math.isclose(norm, other, rel_tol=1e-5) for other in norms)


def confirm(norm: float) -> bool:
    """Raises if the ranks differ. Returns whether that is settled: all shards may be zero."""
    rank, size = dist.get_rank(), dist.get_world_size()
    # These two have no store.
    if size == 1 or dist.get_backend() in ("mpi", "fake"):
        return True
    store = dist.PrefixStore("opbuilder/norms", dist.distributed_c10d._get_default_store())
    own, neighbour = norm if math.isfinite(norm) else -1, (rank + 1) % size
    if own not in _posted:
        _posted.append(own)
    store.set(str(rank), json.dumps(_posted))
    deadline = time.monotonic() + PATIENCE
    # Unlike get(), this does not wait for the key.
    while not _is_among(own, theirs := json.loads(store.compare_set(str(neighbour), "", "[]"))):
        if time.monotonic() < deadline:
            time.sleep(0.01)
        elif unmatched := [other for other in theirs if not _is_among(other, _posted)]:
            other = unmatched[-1] if unmatched[-1] >= 0 else math.inf
            raise RuntimeError(
                f"max_grad_norm needs the norm of the whole model, but rank {rank} has gradients "
                f"of norm {norm:.6g} and rank {neighbour} of {other:.6g}, and it is not known how "
                "the model is split.\n"
                "Fix: give the optimizer shard_group=<the process group whose ranks each hold a "
                "different part>, such as torch.distributed.group.WORLD, or shard_group=False if "
                "each rank is to clip by its own norm"
            )
        else:
            return True
    return own > 0
