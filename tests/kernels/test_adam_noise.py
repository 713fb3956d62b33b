"""A shard is rounded as it would be in the whole tensor. One process plays each rank in turn."""

import contextlib
import math

import pytest
from opbuilder import optim
from support import adam
from support.adam import DEVICE, torch

if torch.__version__ < "2.7":
    pytest.skip("needs to split a tensor without sending it", allow_module_level=True)

from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.placement_types import _StridedShard
from torch.testing._internal.distributed.fake_pg import FakeStore

SPLITS = {
    "rows": ((2, 4096), (2,), [Shard(0)]),
    "uneven rows, and none": ((5, 8195), (4,), [Shard(0)]),
    "columns": ((70, 1024), (2,), [Shard(1)]),
    "uneven columns": ((33, 101), (3,), [Shard(1)]),
    "one column": ((40, 2), (2,), [Shard(1)]),
    "replicas of rows": ((6, 50), (2, 2), [Replicate(), Shard(0)]),
    "rows of rows": ((8, 50), (2, 2), [_StridedShard(0, split_factor=2), Shard(0)]),
    "blocks": ((4, 5, 6, 40), (2, 2, 2), [Shard(3), Shard(1), Shard(2)]),
}


@contextlib.contextmanager
def mesh_of(rank, shape):
    torch.distributed.init_process_group(
        "fake", store=FakeStore(), rank=rank, world_size=math.prod(shape)
    )
    try:
        yield torch.distributed.init_device_mesh(DEVICE, shape)
    finally:
        torch.distributed.destroy_process_group()


def train(shape, split):
    """Each kind of tensor that is rounded, of two parameters of each type."""
    kinds = torch.bfloat16, torch.float16, torch.float64
    wholes = [p.detach() for dtype in kinds for p in adam.weights(shape, shape, dtype=dtype)]
    params = [split(whole.clone()) for whole in wholes]
    optimizer = optim.AdamW(params, stochastic_rounding=True, state_dtype=torch.bfloat16)
    for step in range(2):
        adam.give_gradients(wholes, step)
        for param, whole in zip(params, wholes, strict=True):
            param.grad = split(whole.grad)
        optimizer.step()
    return [x for p in params for x in (p, *map(optimizer.state[p].get, ["exp_avg", "exp_avg_sq"]))]


@pytest.mark.parametrize("name", SPLITS)
def test_shards_equal_the_unsharded_result(name):
    shape, ranks, placements = SPLITS[name]
    expected = train(shape, lambda x: x)
    for rank in range(math.prod(ranks)):
        with mesh_of(rank, ranks) as mesh:

            def split(x, mesh=mesh):
                return distribute_tensor(x, mesh, placements, src_data_rank=None)

            actual = [x.to_local() for x in train(shape, split)]
            adam.assert_same(actual, [split(x).to_local() for x in expected])


def test_channels_last_shards_equal_the_unsharded_result():
    def laid_out(x):
        return x.contiguous(memory_format=torch.channels_last)

    expected = train((3, 8, 5, 5), laid_out)
    with mesh_of(1, (2,)) as mesh:
        actual = train(
            (3, 8, 5, 5), lambda x: DTensor.from_local(laid_out(x[:, 4:]), mesh, [Shard(1)])
        )
        adam.assert_same([x.to_local() for x in actual], [x[:, 4:] for x in expected])
