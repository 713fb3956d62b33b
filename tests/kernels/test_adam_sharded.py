"""A DTensor that is really split, over two processes."""

import sys

import pytest
from opbuilder import optim
from support import adam
from support.project import run, with_sources, write

RANKS = """
import sys, torch, torch.distributed as dist, opbuilder
from torch.distributed.tensor import Replicate, Shard, distribute_tensor

def train(kind, wrap, **options):
    torch.manual_seed(0)
    # The second rank's part of the last one is empty.
    plan = [((5, 4), Shard(0)), ((3,), Replicate()), ((1, 2), Shard(0))]
    params = [wrap(torch.randn(shape), place) for shape, place in plan]
    optimizer = kind(params, lr=0.1, eps=0.1, **options)
    for _ in range(3):
        for param, (shape, place) in zip(params, plan):
            param.grad = wrap(torch.randn(shape), place)
        if not options:
            torch.nn.utils.clip_grad_norm_(params, 1.0)
        optimizer.step()
    return params

def main(rank):
    dist.init_process_group("gloo", store=dist.FileStore(sys.argv[1], 2), rank=rank, world_size=2)
    mesh = dist.init_device_mesh("cpu", (2,))
    split = lambda x, place: distribute_tensor(x, mesh, [place])
    ours = train(opbuilder.optim.AdamW, split, max_grad_norm=1.0)
    theirs = train(torch.optim.AdamW, lambda x, _: x)
    torch.testing.assert_close([param.full_tensor() for param in ours], theirs)
    print(f"rank {rank} matches")
    dist.destroy_process_group()

if __name__ == "__main__":
    torch.multiprocessing.start_processes(main, nprocs=2, start_method="fork")
"""


def test_two_ranks_clip_by_one_norm_and_match_one_process(tmp_path):
    if adam.torch.__version__ < "2.5":
        pytest.skip("needs the public DTensor of torch 2.5")
    optim.load_ops()
    script = write(tmp_path / "ranks.py", RANKS)
    env = with_sources(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    result = run(sys.executable, "-B", script, tmp_path / "store", env=env)
    result.ok("rank 0 matches", "rank 1 matches")
