"""No wait is without a limit, and no fault gives wrong data."""

import itertools
import os
import signal
import threading
import time

import pytest
from support import allreduce, faults, ranks
from support.ranks import dist, torch

Communicator = ranks.communication.Communicator
both_paths = pytest.mark.parametrize("direct", [True, False], ids=["shared memory", "backend"])


def with_store_in_rank_0(size, main, casualties):
    """As ranks.in_group, but the store stops when rank 0 does."""
    ports = ranks.FORK.SimpleQueue()

    def member(rank):
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        store = dist.TCPStore("127.0.0.1", ports.get() if rank else 0, is_master=rank == 0)
        if rank == 0:
            for _ in range(size - 1):
                ports.put(store.port)
        dist.init_process_group("gloo", store=store, rank=rank, world_size=size)
        main(rank)

    ranks.fork(size, member, casualties)


@both_paths
@pytest.mark.parametrize("name", faults.MISHAPS)
def test_a_missing_rank_is_named(name, direct):
    faults.check_mishap(name, direct=direct)


@both_paths
def test_ranks_that_disagree(direct):
    faults.check_disagreements(direct=direct)


@both_paths
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_a_rank_that_is_hit_in_the_middle_of_a_call(number, direct):
    def main(rank):
        comm = faults.join(3, direct=direct)
        x = torch.ones(1 << 20)
        if rank == 2:
            threading.Timer(0.3, os.kill, [os.getpid(), number]).start()
        with ranks.raises_within(20, "rank 2 (is gone|did not answer)"):
            while True:
                assert bool((comm.all_reduce(x) == 4).all())

    ranks.in_group(4, main, casualties=[2])


@pytest.mark.parametrize("step", [0, 2], ids=["roll call", "last transfer"])
def test_a_rank_that_waits_for_a_stopped_one_is_not_blamed(step):
    link = ranks.communication._links.GlooLink
    transfer, close, steps = link.try_transfer, link.close, itertools.count()

    def stop_after_serving_rank_0(self, sends, receives, deadline):
        if next(steps) < step:
            return transfer(self, sends, receives, deadline)
        transfer(self, {0: sends[0]}, receives, deadline)
        os.kill(os.getpid(), signal.SIGSTOP)

    def close_slowly(self):
        time.sleep(0.3)
        close(self)

    def main(rank):
        comm = faults.join(3, direct=False)
        if rank == 1:
            link.try_transfer = stop_after_serving_rank_0
        link.close = close_slowly
        with ranks.raises_within(20, "^rank 1 did not answer within 3 s$"):
            while True:
                comm.all_reduce(torch.ones(3))

    ranks.in_group(3, main, casualties=[1])


def test_stopped_ranks_are_all_named_though_one_holds_the_store():
    def main(rank):
        comm = faults.join(3, direct=False)
        comm.all_reduce(torch.ones(3))
        time.sleep(1 if rank == 2 else 0.5)
        if rank < 2:
            os.kill(os.getpid(), signal.SIGSTOP)
        with ranks.raises_within(20, "^rank 0, rank 1 did not answer within 3 s$"):
            comm.all_reduce(torch.ones(3))

    with_store_in_rank_0(3, main, casualties=[0, 1])


@pytest.mark.parametrize("island", [1, 2])
@pytest.mark.parametrize("culprit", [0, 2])
def test_a_death_during_a_transfer_shows_at_once(island, culprit, monkeypatch):
    monkeypatch.setattr(ranks.communication._kernels.KERNELS.module, "max_ranks", island)

    def main(comm):
        if comm.rank == culprit:
            ranks.communication._links.GlooLink.transfer = lambda *_: os._exit(1)
        with ranks.raises_within(30, f"rank {culprit} is gone"):
            comm.all_reduce(torch.ones(100))

    ranks.connected(5, main, casualties=[culprit])


def test_a_death_shows_at_once_though_a_forked_child_lives_on():
    def main(comm):
        if comm.rank == 1:
            if os.fork() == 0:
                time.sleep(15)
                os._exit(0)
            os.kill(os.getpid(), signal.SIGKILL)
        with ranks.raises_within(10, "rank 1 is gone"):
            comm.all_reduce(torch.ones(1))

    ranks.connected(2, main, casualties=[1])


@pytest.mark.parametrize(
    ("how", "message"),
    [("close", "it closed the communicator"), ("raise", "it raised KeyError"), ("drop", "deleted")],
)
def test_a_rank_that_leaves_says_so(how, message):
    def main(rank):
        comm = Communicator(timeout=60)
        if rank == 0:
            with ranks.raises_within(30, f"rank 1 has left: .*{message}"):
                comm.all_reduce(torch.ones(1))
        elif how == "close":
            comm.close()
        elif how == "raise":
            with pytest.raises(KeyError), comm:
                raise KeyError
        else:
            del comm
        dist.barrier()

    ranks.in_group(2, main)


def test_a_slow_rank_is_waited_for():
    def main(comm):
        for rank in range(3):
            time.sleep(0.2 * (comm.rank == rank))
            allreduce.check_sums(comm, [100_000], allreduce.TYPES[:1])

    ranks.connected(3, main)


def test_ranks_that_never_join_are_named():
    def main(rank):
        if rank in (0, 2):
            with ranks.raises_within(10, "rank 1, rank 3, rank 4 did not answer within 2 s"):
                Communicator(timeout=2)
        dist.barrier()

    ranks.in_group(5, main)


def test_after_one_ranks_bad_device_all_can_try_again():
    def main(rank):
        kind, start = (ValueError, "^") if rank else (RuntimeError, "^rank 1 could not set up.*")
        with ranks.raises_within(30, f"{start}device is cuda:99", kind):
            Communicator(device="cuda:99" if rank else "cpu")
        with Communicator(timeout=30) as comm:
            return float(comm.all_reduce(torch.ones(1)))

    assert ranks.in_group(2, main) == [2, 2]


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("bad", [None, torch.ones(1, 1, device="meta")], ids=["none", "meta"])
def test_the_module_level_function_counts_a_refusal(bad, is_first):
    def main(rank):
        linear, one = ranks.communication.linear_allreduce, torch.ones(1, 1)
        assert is_first or linear(one, one) == 2
        if rank == 1:
            with pytest.raises((TypeError, ValueError), match=r"not (NoneType|meta)"):
                linear(bad, one)
        with ranks.raises_within(30, "the ranks disagree: .*rank 1 .* after 1 refused calls"):
            linear(one, one)

    ranks.in_group(2, main)


def test_a_store_that_stops_with_its_rank():
    def main(rank):
        dist.barrier()
        if rank == 0:
            os.kill(os.getpid(), signal.SIGSTOP)
        time.sleep(0.5)
        with ranks.raises_within(10, "store did not answer within 1 s.*rank 0"):
            Communicator(timeout=1)

    with_store_in_rank_0(2, main, casualties=[0])


def test_ctrl_c_ends_a_wait_and_tells_the_others():
    def main(comm):
        if comm.rank == 0:
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            with ranks.raises_within(30, None, KeyboardInterrupt):
                comm.all_reduce(torch.ones(1))
        dist.barrier()
        if comm.rank == 1:
            # Rank 0 had handed in its part of the first.
            assert comm.all_reduce(torch.ones(1)) == 2
            with ranks.raises_within(30, "rank 0 has left: KeyboardInterrupt"):
                comm.all_reduce(torch.ones(1))

    ranks.connected(2, main, before=lambda _: signal.signal(2, signal.default_int_handler))


def test_a_second_thread_and_a_forked_child_are_refused():
    def main(comm):
        x = torch.ones(1)
        if (child := os.fork()) == 0:
            try:
                comm.all_reduce(x)
            except RuntimeError as error:
                comm.close()
                os._exit(7 * ("a forked process cannot use" in str(error)))
            os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7

        if comm.rank == 0:
            waiter = threading.Thread(target=comm.all_reduce, args=(x, x))
            waiter.start()
            while x._version == 0:
                time.sleep(0.01)
            with pytest.raises(RuntimeError, match="another thread is in a call"):
                comm.synchronize()
            dist.barrier()
            waiter.join()
        else:
            dist.barrier()
            comm.all_reduce(x, x)
        assert x == 2

    ranks.connected(2, main)
