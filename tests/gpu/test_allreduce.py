"""The all-reduce on one GPU. Ranks that are streams really run side by side. Ranks that are
processes use real IPC, but take turns on the GPU, at milliseconds a call.

They are forked, so nothing may have started CUDA in this process: run this file on its own.
"""

import os
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support import allreduce, faults, ranks
from support.project import ROOT, run, with_sources


@pytest.fixture(autouse=True)
def a_gpu():
    assert torch.cuda.device_count(), "the gpu tier needs a GPU"


def captured(work, stream=None):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        return graph, work()


def captured_in_turn(comm, barrier, work):
    """A capture forbids other threads' CUDA calls."""
    for rank in range(comm.world_size):
        barrier.wait()
        if rank == comm.rank:
            result = captured(work, torch.cuda.current_stream())
    barrier.wait()
    return result


@pytest.mark.parametrize("size", [1, 2, 3, 8])
def test_streams_give_exact_results(size):
    def main(comm):
        assert comm.direct_ranks == tuple(range(size))
        allreduce.check_sums(comm, [*range(18), 4095, 4097, 70_001, 600_003])
        allreduce.check_sums(comm, [(1 << 22) + 5], allreduce.TYPES[:1])
        allreduce.check_layouts(comm)
        allreduce.check_linear(comm, [((), 7), ((2, 5), 33), ((0,), 4), ((300,), 2001)])
        allreduce.check_linear(comm, [((2100,), 2001)] * (size < 8), allreduce.TYPES[:1])
        shapes = [(1,), (2, 3, 37), (1, 4096), (64, 4096), (2, 20_001), (150, 4097), (0, 5)]
        wide = [(1030, 4096), (1, (1 << 22) + 3)] * (size == 2)
        return (
            allreduce.check_special_values(comm, [1, 4000]),
            allreduce.check_norm(comm, shapes),
            allreduce.check_norm(comm, wide, allreduce.TYPES[:1]),
        )

    assert len(set(ranks.streams(size, main, timeout=60))) == 1


@pytest.mark.parametrize(("size", "replays"), [(2, 2000), (8, 200)])
def test_streams_soak_in_a_graph(size, replays):
    """500 calls of many sizes in each replay, on data that changes."""
    barrier = threading.Barrier(size, timeout=60)
    lengths = [1 + call * 104_729 % (900_000 if call % 20 == 0 else 9000) for call in range(500)]

    def main(comm):
        base = torch.arange(sum(lengths), device="cuda").remainder(1000).float()
        x, out, wrong = base + comm.rank, torch.empty_like(base), base.new_zeros(())
        expected = base * size + sum(range(size))

        def check():
            wrong.add_((out != expected).any())
            x.add_(1)
            expected.add_(size)

        def work():
            for part, target in zip(x.split(lengths), out.split(lengths), strict=True):
                comm.all_reduce(part, target)
            check()

        # This loads torch's kernels, which later might wait for a rank that waits for this one.
        out.copy_(expected)
        check()
        graph, _ = captured_in_turn(comm, barrier, work)
        for replay in range(replays):
            time.sleep(0.002 * (replay % 50 == comm.rank))
            graph.replay()
            comm.synchronize()
        return float(wrong), float(out[0])

    assert ranks.streams(size, main) == [(0, replays * size + sum(range(size)))] * size


@pytest.mark.parametrize("size", [2, 3])
def test_processes_give_exact_results(size):
    def main(comm):
        assert comm.direct_ranks == tuple(range(size))
        return allreduce.check_briefly(comm)

    assert len(set(ranks.connected(size, main, device="cuda"))) == 1


def test_a_graph_of_all_three_with_expandable_segments(monkeypatch):
    monkeypatch.setenv("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")

    def main(comm):
        x, weight = (
            allreduce.draw(comm.rank, [n, 512], torch.bfloat16).cuda() for n in (1100, 512)
        )

        def work():
            y = comm.linear_allreduce(x, weight) / 1024
            return *comm.allreduce_rmsnorm(y[:4], x[:4], weight[0]), comm.all_reduce(y)

        work()
        graph, results = captured(work)
        for _ in range(3):
            x.mul_(-0.5)
            graph.replay()
            torch.testing.assert_close(results, work(), rtol=0, atol=0)

    ranks.connected(2, main, device="cuda")


def test_calls_on_two_streams_keep_their_order():
    def main(comm):
        x, streams = torch.ones(1000, device="cuda"), [torch.cuda.Stream() for _ in range(2)]
        torch.cuda.synchronize()
        for call in range(6):
            with torch.cuda.stream(streams[call % 2]):
                torch.cuda._sleep(20_000_000 * (call % 2 == comm.rank))
                comm.all_reduce(x, x)
        comm.synchronize()
        assert bool((x == 64).all())

    ranks.connected(2, main, device="cuda")


def test_closing_and_opening_another():
    def main(_):
        comm = faults.join(60, "cuda")
        comm.all_reduce(torch.ones(1, device="cuda"))
        comm.close()
        with pytest.raises(RuntimeError, match="the communicator is closed"):
            comm.all_reduce(torch.ones(1, device="cuda"))
        with faults.join(60, "cuda") as comm, pytest.raises(ValueError, match="x is on cpu"):
            comm.all_reduce(torch.ones(1))

    ranks.in_group(2, main)


@pytest.mark.parametrize("name", faults.MISHAPS)
def test_a_missing_rank_is_named(name):
    faults.check_mishap(name, 2, device="cuda")


def test_ranks_that_disagree():
    faults.check_disagreements(2, device="cuda")


@pytest.mark.parametrize(
    ("fault", "length", "message"),
    [
        ("killed", 8, "rank 1 is gone"),
        ("stopped", 1 << 20, "rank 1 did not answer within 3 s"),
        ("longer", 8, "the ranks disagree: .*rank 1 called all_reduce on 1048584 float32"),
    ],
)
def test_a_fault_in_a_replay_lets_nothing_read_its_result(fault, length, message):
    def main(rank):
        comm = faults.join(3, "cuda")
        x = torch.ones(length + (1 << 20) * (fault == "longer" and rank), device="cuda")
        graph, result = captured(lambda: comm.all_reduce(comm.all_reduce(x)))
        ranks.dist.barrier()
        if rank == 1 and fault != "longer":
            os.kill(os.getpid(), signal.SIGKILL if fault == "killed" else signal.SIGSTOP)
        time.sleep(1)
        graph.replay()
        with ranks.raises_within(15, "device-side assert"):
            result.argmax().item()
        with pytest.raises(RuntimeError, match=message):
            comm.synchronize()
        if fault == "longer":
            ranks.dist.barrier()

    ranks.in_group(2, main, casualties=[1] * (fault != "longer"))


@pytest.mark.parametrize("length", [8, 1 << 20], ids=["one-shot", "two-shot"])
def test_a_rank_that_dies_while_a_call_is_queued_lets_nothing_read_its_result(length):
    def main(rank):
        comm, x = faults.join(3, "cuda"), torch.ones(length, device="cuda")
        if rank == 1:
            torch.cuda._sleep(10**10)
        result = comm.all_reduce(x)
        if rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        with ranks.raises_within(20, "device-side assert"):
            result.cpu()
        with pytest.raises(RuntimeError, match=r"rank 1 is gone.* can no longer use its GPU"):
            comm.close()

    ranks.in_group(2, main, casualties=[1])


def test_without_peer_access_gloo_takes_over():
    native = ranks.communication._kernels.KERNELS.module.Communicator
    connect = native.connect

    def main(rank):
        # As if rank 1's writes were lost.
        native.connect = (lambda *_: None) if rank == 1 else connect
        with pytest.warns(UserWarning, match="no peer access.* rank 1 did not arrive"):
            comm = faults.join(60, "cuda")
        assert comm.direct_ranks == (rank,)
        result = allreduce.check_briefly(comm)
        ranks.dist.barrier()
        return result

    assert len(set(ranks.in_group(2, main))) == 1


@pytest.mark.parametrize("hosts", [(0, 1), (0, 0, 1)], ids=["scatter", "relay"])
def test_nccl_between_hosts(hosts):
    def before(rank):
        ranks.share_the_gpu(rank)
        ranks.communication._handover.reach = lambda: f"host{hosts[rank]}"

    def main(rank):
        with ranks.communication.Communicator(timeout=60) as comm:
            assert comm.device.type == "cuda"
            assert len(comm.direct_ranks) == hosts.count(hosts[rank])
            allreduce.check_sums(comm, [1, 1001, 300_001], allreduce.TYPES[:2])
            return allreduce.check_norm(comm, [(3, 100)])

    assert len(set(ranks.in_group(len(hosts), main, "nccl", before))) == 1


def test_torch_compile_with_cuda_graphs(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TORCHINDUCTOR_COMPILE_THREADS", "1")

    def main(comm):
        def model(x):
            return comm.allreduce_rmsnorm(comm.linear_allreduce(x, x), comm.all_reduce(x), x[0])[0]

        compiled = torch.compile(model, fullgraph=True, mode="reduce-overhead")
        for step in range(4):
            x = allreduce.draw(comm.rank + 2 * step, [64, 64], torch.float32).cuda()
            torch.testing.assert_close(compiled(x), model(x))

    ranks.connected(2, main, device="cuda", timeout=200)


def test_the_example_under_torchrun():
    ranks.torchrun(2, ROOT / "examples/tensor_parallel/run.py", "--device=cuda").ok(
        "rank 0 of 2 matches one process", "rank 1 of 2 matches one process"
    )


SANITIZED = """
import sys, torch.distributed as dist
from opbuilder.comm import Communicator
from support import allreduce

store, rank = dist.FileStore(sys.argv[1], 2), int(sys.argv[2])
with Communicator._from_store(store, rank, 2, "cuda", 60) as comm:
    allreduce.check_sums(comm, [0, 5, 4099, 270_001], allreduce.TYPES[:1])
    allreduce.check_sums(comm, [3, 530_003], allreduce.TYPES[1:2])
    allreduce.check_norm(comm, [(3, 37), (2, 9001), (130, 4097)], allreduce.TYPES[2:])
print("all held")
"""


@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_under_compute_sanitizer(tool, tmp_path):
    """Each rank has its own, since it may run one process's kernels one after another."""
    sanitizer = shutil.which("compute-sanitizer")
    assert sanitizer, "the gpu tier needs compute-sanitizer"
    ranks.communication.load_ops()
    command = [sanitizer, f"--tool={tool}", "--error-exitcode=1", "--kernel-name", "kns=opbuilder"]
    command += [sys.executable, "-B", "-c", SANITIZED, tmp_path / "store"]
    env = with_sources(PYTORCH_NO_CUDA_MEMORY_CACHING="1", OMP_NUM_THREADS="1")
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(lambda rank: run(*command, rank, env=env), range(2)):
            result.ok("all held", "0 errors")
