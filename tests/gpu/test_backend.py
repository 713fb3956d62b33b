"""init_process_group("opbuilder") with two processes on one card.

They are forked, so nothing may have started CUDA in this process: run this file on its own.
"""

import shutil
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from opbuilder.comm import _gpus, _trial
from support import backend, models, ranks
from support.allreduce import TYPES, assert_same, in_rank_order
from support.project import run, with_sources
from support.ranks import communication, dist
from torch.distributed import _functional_collectives as functional


@pytest.fixture(autouse=True)
def a_gpu():
    assert torch.cuda.device_count(), "the gpu tier needs a GPU"


def let_ours_win(_=None):
    """Processes take turns on one card, so ours is slow there. Its results are still tested."""
    _trial.SIZES, _trial.CALLS = (4 << 10, 2 << 20), 2
    _trial.is_win = lambda *_: True


def pretend_two_cards(rank):
    let_ours_win()
    ranks.share_the_gpu(rank)
    _gpus._card = lambda _: f"card {rank}"


BESIDE = {"gloo": let_ours_win, "nccl": pretend_two_cards}
beside_each = pytest.mark.parametrize("real", BESIDE)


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


@beside_each
def test_small_sums_are_ours_and_the_rest_is_the_real_backends(real):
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

    names = [*[f"{real}:all_reduce"] * 2, f"{real}:broadcast", "opbuilder:all_reduce"]
    assert backend.run(2, main, before=BESIDE[real]) == [(names, [2, 2, 1])] * 2


@beside_each
def test_the_other_collectives(real):
    def main(rank):
        group, both = dist.group.WORLD, torch.arange(8.0, device="cuda").view(2, 4)
        own, total = both[rank], both.sum(0)
        gathered = functional.all_gather_into_tensor_coalesced([own, own.half()], group)
        assert [x.tolist() for x in gathered] == [both.flatten().tolist()] * 2
        sums = functional.all_reduce_coalesced([own, 2 * own], "sum", group)
        assert [x.tolist() for x in sums] == [total.tolist(), (2 * total).tolist()]
        part = functional.reduce_scatter_tensor(own, "sum", 0, group)
        assert part.tolist() == total.chunk(2)[rank].tolist()
        dist.all_gather(list(out := torch.zeros_like(both)), own)
        assert torch.equal(out, both)
        dist.all_to_all_single(out[0], own)
        assert torch.equal(out[0], both.chunk(2, 1)[rank].flatten())
        with pytest.raises(RuntimeError, match=r"takes no GPU tensors|not support"):
            group.allgather_coalesced([[out[0]], [out[1]]], [own])
        dist.barrier()
        return rank

    assert backend.run(2, main, before=BESIDE[real]) == [0, 1]


@beside_each
def test_fsdp2_and_tensor_parallelism_match_whole_models(real):
    def main(_):
        torch.cuda.set_device(0)
        mesh = dist.init_device_mesh("cuda", (2,))
        sharded = models.fully_sharded(models.mlp().cuda(), mesh)
        yield models.train(sharded, device="cuda"), models.ddp("cuda")
        whole = models.train(models.mlp().cuda(), False, "cuda")
        for style in (None, communication.RowwiseParallel()):
            model = models.split(mesh, style, models.mlp().cuda())
            assert ("forward" in vars(model[2])) == bool(style)
            yield models.train(model, False, "cuda"), whole

    for pairs in backend.run(2, lambda rank: list(main(rank)), before=BESIDE[real]):
        for got, expected in pairs:
            assert got == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("before", [None, *BESIDE.values()], ids=["as tried", *BESIDE])
def test_ddp_matches_gloo(before):
    def main(_):
        return models.ddp("cuda")

    assert backend.run(2, main, before=before) == ranks.in_group(2, main)


def test_ours_waits_for_a_call_of_nccls_before_it():
    def main(rank):
        dist.all_reduce(torch.ones(4, device="cuda"))
        x = torch.full([1 << 22], rank + 1.0, device="cuda")
        dist.all_reduce(x, async_op=True)
        dist.all_reduce(x[-8:])
        dist.barrier()
        return x[-9:].tolist()

    assert backend.run(2, main, before=pretend_two_cards) == [[3] + [6] * 8] * 2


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
