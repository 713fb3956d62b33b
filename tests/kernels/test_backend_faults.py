"""Ranks of init_process_group("opbuilder") that die, stop, disagree or end early."""

import gc
import os
import signal
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import pytest
from support import backend, models, ranks
from support.backend import all_gather_single, reduce_scatter_single
from support.project import run, with_sources
from support.ranks import dist, torch

MESSAGES = {
    "killed": "rank 1 is gone",
    "stopped": "rank 1 did not answer within 3 s",
    "absent": "rank 1 did not answer within 3 s",
}


def holdings():
    """Shared memory and background threads."""
    maps = Path("/proc/self/maps").read_text().count("memfd:opbuilder")
    files = [os.path.realpath(path) for path in Path("/proc/self/fd").iterdir()]
    threads = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    return maps + sum("memfd:opbuilder" in file for file in files), threads.count(
        "opbuilder_c10d\n"
    )


def holdings_at_first():
    # With the default group's own two threads, once they have their names.
    dist.barrier(async_op=True).wait()
    while holdings()[1] < 2:
        time.sleep(0.01)
    return holdings()


def assert_holdings_return_to(before):
    gc.collect()
    # A thread ends a moment after it has said so.
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        try:
            if holdings() == before:
                return
        except OSError:
            continue
        time.sleep(0.01)
    assert holdings() == before


@pytest.mark.parametrize("name", ["killed", "absent"])
def test_a_mishap_is_named_and_nothing_is_left(name):
    def main(rank):
        before = holdings_at_first()
        dist.destroy_process_group(backend.meet_mishap(name, 1, MESSAGES[name]))
        assert_holdings_return_to(before)
        return rank

    assert backend.run(3, main, casualties=[1]) == [0, 2]


@pytest.mark.parametrize("name", ["killed", "stopped", "disagreeing"])
def test_the_backward_pass_of_ddp_raises(name):
    def main(rank):
        before = holdings_at_first()
        group = backend.impatient_group()
        model = torch.nn.parallel.DistributedDataParallel(models.mlp(), process_group=group)
        for _ in range(2):
            model(torch.ones(12)).sum().backward()
        loss = model(torch.ones(12)).sum()
        if rank == 1:
            backend.MISHAPS[name]() if name in backend.MISHAPS else _sum(7)(group)
        with ranks.raises_within(10, MESSAGES.get(name, "rank 1 called all_reduce on 7 float32")):
            loss.backward()
        dist.destroy_process_group(group)
        del model, group, loss
        assert_holdings_return_to(before)
        return rank

    assert backend.run(3, main, casualties=[1]) == [0, 2]


def _sum(count, dtype=torch.float32, op=dist.ReduceOp.SUM):
    return lambda group: dist.all_reduce(torch.ones(count, dtype=dtype), op, group)


def _gather(count, whole=None):
    return lambda group: all_gather_single(torch.ones(whole or 3 * count), torch.ones(count), group)


def _broadcast(root):
    return lambda group: dist.broadcast(torch.ones(2), root, group)


def _scatter(group):
    reduce_scatter_single(torch.ones(8), torch.ones(24), group=group)


def _gather_after_a_refusal(group):
    with pytest.raises((RuntimeError, ValueError)):
        _gather(8, whole=9)(group)
    _gather(8)(group)


# The others' call, rank 1's, and how that is described.
DISAGREEMENTS = [
    (_sum(8), _sum(9), "all_reduce on 9 float32 elements"),
    (_sum(8, torch.float16), _sum(8, torch.bfloat16), "all_reduce on 8 bfloat16"),
    (_sum(8), _sum(8, op=dist.ReduceOp.AVG), "all_reduce on 8 float32 elements with AVG"),
    (_sum(8), _scatter, "reduce_scatter on 8 float32"),
    (_sum(8), dist.barrier, "barrier"),
    (_gather(1 << 18), _gather(1 << 19), "all_gather on 2097152 bytes of float32"),
    (_broadcast(0), _broadcast(1), "broadcast on 8 bytes of float32 from rank 1"),
    (_gather(8), _gather_after_a_refusal, "all_gather .* after 1 refused calls"),
]


def test_disagreements_are_named():
    def main(rank):
        for usual, odd, message in DISAGREEMENTS:
            group = dist.new_group()
            with ranks.raises_within(30, f"the ranks disagree: .*rank 1 called {message}"):
                (odd if rank == 1 else usual)(group)
        return rank

    assert backend.run(3, main) == [0, 1, 2]


def test_a_rank_that_goes_to_gloo_alone_is_not_waited_for():
    def main(rank):
        group = backend.impatient_group()
        with ranks.raises_within(10, "rank 1 did not answer" if rank == 0 else "Timed out"):
            _sum(8, torch.int32 if rank else torch.float32)(group)
        dist.barrier()

    assert len(backend.run(2, main)) == 2


def test_a_future_has_the_error_and_a_wait_may_have_its_own_limit():
    def main(rank):
        group = dist.new_group()
        work = dist.all_reduce(torch.ones(3), group=group, async_op=True) if rank == 0 else None
        if work:
            with ranks.raises_within(10, "timed out"):
                work.wait(timedelta(seconds=0.1))
        dist.barrier()
        if work:
            with ranks.raises_within(30, "rank 1 has left: its process group was destroyed"):
                work.get_future().wait()
        dist.destroy_process_group(group)
        del group
        dist.barrier()

    assert len(backend.run(2, main)) == 2


@pytest.mark.parametrize("pause", [0, 0.2])
def test_ctrl_c_ends_a_wait(pause):
    def main(rank):
        group = dist.new_group()
        if rank == 0:
            work = dist.all_reduce(torch.ones(3), group=group, async_op=True) if pause else None
            # By now a background thread has it.
            time.sleep(pause)
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            with ranks.raises_within(30, None, KeyboardInterrupt):
                work.wait() if work else dist.all_reduce(torch.ones(3), group=group)
        dist.barrier()

    assert len(backend.run(2, main)) == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signals_handler_may_use_the_group(number):
    def main(rank):
        x, last = torch.ones(1), torch.ones(2)
        signal.signal(number, lambda *_: dist.all_reduce(last))
        dist.barrier()
        if rank == 0:
            threading.Timer(0.2, os.kill, [os.getpid(), number]).start()
        time.sleep(rank)
        dist.all_reduce(x)
        dist.all_reduce(last) if rank else time.sleep(1)
        return x.item(), last.tolist()

    assert backend.run(2, main) == [(2, [2, 2])] * 2


@pytest.mark.skipif(torch.__version__ < "2.7", reason="an old Gloo counts the refused call")
def test_a_call_that_gloo_refused_on_one_rank_leaves_the_barrier_whole():
    def main(rank):
        if rank == 0:
            with pytest.raises(RuntimeError, match="does not divide equally"):
                dist.all_to_all_single(torch.ones(3), torch.ones(3))
        dist.barrier()

    assert len(backend.run(2, main, limit=60)) == 2


SCRIPT = """
import os, sys, torch, torch.distributed as dist
import opbuilder.comm

rank = int(os.fork() == 0)
dist.init_process_group("opbuilder", store=dist.FileStore(sys.argv[1], 2), rank=rank, world_size=2)
dist.barrier(async_op=True).wait()
if os.fork() == 0:
    try:
        dist.barrier()
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
x = torch.full([1 << 22], 1.0 + rank)
work = dist.broadcast(x, 1, async_op=True)
work.get_future().then(lambda _: print(f"rank {rank} has {x.unique().item()}", flush=True))
if rank == 0:
    print("status", os.wait()[1])
"""


def test_a_script_may_fork_and_end_with_calls_in_flight(tmp_path):
    backend.run(1, int)
    env = with_sources(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS=1)
    result = run(sys.executable, "-B", "-c", SCRIPT, tmp_path / "store", env=env)
    result.ok("a forked process cannot", "rank 0 has 2.0", "rank 1 has 2.0", "status 0")
