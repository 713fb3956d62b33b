"""The three operations on the CPU, against sums in rank order and a norm in float64."""

import os
import sys

import pytest
from support import allreduce, ranks
from support.project import run, with_sources


def same_on_all(results):
    assert len(set(results)) == 1
    return results[0]


@pytest.mark.parametrize("size", [1, 2, 3, 8])
def test_sums_of_every_short_length_and_of_several_pieces(size):
    def main(comm):
        assert comm.direct_ranks == tuple(range(size))
        allreduce.check_sums(comm, range(0, 131, 1 if size == 2 else 13))
        allreduce.check_sums(comm, [4096, 16_385, 40_001, 1 << 18, (1 << 18) + 1, 700_003])
        allreduce.check_layouts(comm)
        return allreduce.check_special_values(comm)

    same_on_all(ranks.connected(size, main))


@pytest.mark.parametrize("size", [1, 2, 5])
def test_linear(size):
    # The last two need several pieces, and have a row that fits in no buffer.
    shapes = [((), 7), ((1,), 64), ((2, 5), 33), ((0, 3), 5), ((4,), 0), ((300,), 2001)]

    def main(comm):
        allreduce.check_linear(comm, shapes)
        allreduce.check_linear(comm, [((2,), 530_000)], allreduce.TYPES[:1])

    ranks.connected(size, main)


@pytest.mark.parametrize("dtype", allreduce.TYPES)
def test_linear_of_a_few_tokens_in_any_layout(dtype):
    def main(comm):
        torch = ranks.torch
        torch.manual_seed(0)
        x, whole, bias = (torch.randn(shape).to(dtype) for shape in [(17, 515), (53, 1100), (106,)])
        shard = whole[:, 1:516]
        weights = [shard.contiguous(), shard, shard._neg_view(), shard.t().contiguous().t()]
        weights += [whole[:, :1030:2], shard[:1].expand(53, 515)]
        for tokens in range(1, 18):
            for weight in weights:
                rows = x[:tokens] if tokens % 2 else x[:tokens].t().contiguous().t()
                exact = 2 * rows.double() @ weight.double().t() + bias[::2].double()
                error = comm.linear_allreduce(rows, weight, bias[::2]) - exact
                assert (error.abs() <= 2 * torch.finfo(dtype).eps * (exact.abs() + 4) + 1e-4).all()

    ranks.connected(2, main)


def test_the_norm_has_the_same_bits_on_all_ranks():
    shapes = [(1,), (3, 1), (2, 3, 37), (1, 4096), (2, 20_001), (75, 4097), (0, 5), (5, 0)]

    def main(comm):
        # The second has a row that fits in no buffer.
        wide = allreduce.check_norm(comm, [(2, 530_001)], allreduce.TYPES[:1])
        return allreduce.check_norm(comm, shapes), wide

    for size in (1, 2, 4):
        same_on_all(ranks.connected(size, main))


def test_more_ranks_than_share_memory_at_once(monkeypatch):
    monkeypatch.setattr(ranks.communication._kernels.KERNELS.module, "max_ranks", 2)

    def main(comm):
        assert comm.direct_ranks == [(0, 1), (2, 3), (4,)][comm.rank // 2]
        return allreduce.check_briefly(comm)

    same_on_all(ranks.connected(5, main))


def test_the_backend_alone_gives_the_same_bits():
    direct, through_gloo = (
        same_on_all(ranks.connected(3, allreduce.check_briefly, direct=direct))
        for direct in (True, False)
    )
    assert direct[1] == through_gloo[1]


# A new process, since the instruction set is chosen once and a pool does not survive a fork.
MIXED = """
import os, sys, torch
from opbuilder.comm import _kernels
from support import allreduce, ranks

def before(rank):
    os.environ["OPBUILDER_CPU_ISA"] = sys.argv[1 + rank]
    # Only a rank that believes that it has cores to spare uses threads.
    os.sched_getaffinity = lambda _: range(64)
    torch.set_num_threads(1 + rank % 2)

def main(comm):
    assert _kernels.KERNELS.module.cpu_isa() == sys.argv[1 + comm.rank]
    return allreduce.check_briefly(comm), allreduce.check_norm(comm, [(3, 37), (1, 20_001)])

print(len(set(ranks.connected(len(sys.argv) - 1, main, before=before))), "result")
"""


def test_ranks_with_different_instruction_sets_and_threads_agree():
    with open("/proc/cpuinfo") as file:
        features = file.read()
    needs = {"scalar": "", "avx2": "avx2", "avx512": "avx512bw", "neon": "asimd"}
    isas = [isa for isa, feature in needs.items() if feature in features]
    ranks.communication.load_ops()
    env = with_sources(OMP_WAIT_POLICY="passive")
    run(sys.executable, "-B", "-c", MIXED, *isas, *isas[-1:], env=env).ok("1 result")


def test_a_million_calls():
    assert ranks.connected(2, lambda comm: allreduce.soak(comm, 10**6), limit=900) == [10**6] * 2


def test_eight_ranks_on_one_core():
    core = min(os.sched_getaffinity(0))

    def before(_):
        os.sched_setaffinity(0, {core})

    assert ranks.connected(8, lambda comm: allreduce.soak(comm, 5000), before=before) == [5000] * 8
