"""init_process_group("opbuilder") with two processes on one card, where Gloo stands in for NCCL.

They are forked, so nothing may have started CUDA in this process: run this file on its own.
"""

import shutil
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from opbuilder.comm import _trial
from support import backend, models, ranks
from support.allreduce import TYPES, assert_same, in_rank_order
from support.project import run, with_sources
from support.ranks import dist


@pytest.fixture(autouse=True)
def a_gpu():
    assert torch.cuda.device_count(), "the gpu tier needs a GPU"


def let_ours_win(_=None):
    """Processes take turns on one card, so ours is slow there. Its results are still tested."""
    _trial.SIZES, _trial.CALLS = (4 << 10, 2 << 20), 2
    _trial.is_win = lambda *_: True


def check_sums():
    rank, side = dist.get_rank(), torch.cuda.Stream()
    for seed, length in enumerate([1, 1001, 400_001]):
        for dtype in TYPES:
            terms = backend.terms_of(seed, [length], dtype)
            x = terms[rank].cuda()
            work = dist.all_reduce(x, async_op=True)
            with torch.cuda.stream(side):
                work.wait()
                assert_same(x, in_rank_order(terms))
                assert_same(work.get_future().wait()[0], in_rank_order(terms))
    x = torch.full([3, 2], rank + 1.0, device="cuda").t()
    dist.all_reduce(x, dist.ReduceOp.AVG)
    assert x.unique().item() == 1.5


def test_small_sums_are_ours_and_the_rest_is_the_real_backends():
    def main(rank):
        check_sums()
        with backend.profiled() as names:
            dist.all_reduce(torch.ones(5, device="cuda"))
            dist.all_reduce(large := torch.ones(1 << 20, device="cuda"))
            dist.all_reduce(whole := torch.ones(5, dtype=torch.int32, device="cuda"))
            dist.broadcast(own := torch.full([5], float(rank), device="cuda"), 1)
        dist.barrier()
        dist.destroy_process_group()
        return sorted(names), [x.unique().item() for x in (large, whole, own)]

    names = ["gloo:all_reduce", "gloo:all_reduce", "gloo:broadcast", "opbuilder:all_reduce"]
    assert backend.run(2, main, before=let_ours_win) == [(names, [2, 2, 1])] * 2


@pytest.mark.parametrize("before", [None, let_ours_win], ids=["as tried", "ours"])
def test_ddp_matches_gloo(before):
    def main(_):
        return models.ddp("cuda")

    assert backend.run(2, main, before=before) == ranks.in_group(2, main)


def test_a_kernel_that_fails_its_trial_leaves_the_gpu_usable():
    def spoil(rank):
        let_ours_win()
        check = _trial._check_and_time

        def with_a_lost_kernel(*arguments):
            return check(*arguments) if rank == 0 else (1.0, 1.0)

        _trial._check_and_time = with_a_lost_kernel

    def main(_):
        with pytest.warns(UserWarning, match="failed its test.*rank 1 did not answer within 5 s"):
            dist.all_reduce(x := torch.ones(4, device="cuda"))
        return x.tolist()

    assert backend.run(2, main, before=spoil) == [[2] * 4] * 2


def test_a_rank_that_dies_is_named():
    def main(rank):
        torch.ones(1, device="cuda")
        group, x = backend.impatient_group(10), torch.ones(4, device="cuda")
        dist.all_reduce(x, group=group)
        torch.cuda.synchronize()
        dist.barrier()
        if rank == 1:
            backend.MISHAPS["killed"]()
        dist.all_reduce(x, group=group)
        with ranks.raises_within(30, "device-side assert"):
            torch.cuda.synchronize()
        with pytest.raises(RuntimeError, match="rank 1 is gone"):
            dist.all_reduce(x, group=group)
        return rank

    assert backend.run(2, main, before=let_ours_win, casualties=[1]) == [0]


def test_one_rank_uses_the_real_nccl():
    def main(_):
        x, y = torch.arange(4.0, device="cuda"), torch.zeros(4, device="cuda")
        with backend.profiled() as names:
            dist.all_reduce(x)
        pair = [dist.P2POp(dist.isend, x, 0), dist.P2POp(dist.irecv, y, 0)]
        for work in dist.batch_isend_irecv(pair):
            work.wait()
        dist.barrier()
        dist.destroy_process_group()
        return names, y.tolist()

    assert backend.run(1, main) == [(["nccl:all_reduce"], [0, 1, 2, 3])]


def test_our_rowwise_style():
    from opbuilder.comm import RowwiseParallel

    def main(_):
        torch.cuda.set_device(0)
        model = models.split(dist.init_device_mesh("cuda", (2,)), RowwiseParallel())
        assert "forward" in vars(model[2])
        return [models.train(each, False, "cuda") for each in (model, models.mlp().cuda())]

    for got, expected in backend.run(2, main, before=let_ours_win):
        assert got == pytest.approx(expected, abs=1e-5)


def sanitized(store, rank):
    let_ours_win()
    warnings.simplefilter("error", UserWarning)
    dist.init_process_group("opbuilder", store=dist.FileStore(store, 2), rank=rank, world_size=2)
    check_sums()
    dist.destroy_process_group()
    print("all held")


def test_under_compute_sanitizer(tmp_path):
    sanitizer = shutil.which("compute-sanitizer")
    assert sanitizer, "the gpu tier needs compute-sanitizer"
    backend.run(1, int)
    code = (
        "import runpy, sys; runpy.run_path(sys.argv[1])['sanitized'](sys.argv[2], int(sys.argv[3]))"
    )
    command = [sanitizer, "--error-exitcode=1", "--kernel-name", "kns=opbuilder", sys.executable]
    command += ["-B", "-c", code, __file__, tmp_path / "store"]
    env = with_sources(PYTORCH_NO_CUDA_MEMORY_CACHING="1", OMP_NUM_THREADS="1")
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(lambda rank: run(*command, rank, env=env), range(2)):
            result.ok("all held", "0 errors")
