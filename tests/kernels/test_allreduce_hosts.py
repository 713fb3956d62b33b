"""The communicator across two hosts."""

import os
import signal

import pytest
from support import allreduce, faults, ranks
from support.hosts import bytes_sent, check_with_two_hosts, on_hosts


def check_results():
    for hosts, islands in [
        ([0, 0, 1, 1], [(0, 1), (0, 1), (2, 3), (2, 3)]),
        ([0, 1, 1, 0], [(0,), (1, 2), (1, 2), (3,)]),
        ([0, 1, 0], [(0,), (1,), (2,)]),
    ]:

        def main(rank, islands=islands):
            comm = faults.join(60)
            assert comm.direct_ranks == islands[rank]
            result = allreduce.check_briefly(comm)
            ranks.dist.barrier()
            return result

        assert len(set(on_hosts(hosts, main))) == 1


def check_traffic():
    def main(rank):
        comm, before = faults.join(60), bytes_sent()
        comm.all_reduce(ranks.torch.ones(1 << 20))
        ranks.dist.barrier()
        return (bytes_sent() - before) / (4 << 20)

    # The tensor crosses once each way, however many ranks a host has.
    assert all(0.9 < share < 1.3 for share in on_hosts([0, 0, 0, 1, 1, 1], main))


def check_faults():
    for number, message in [(signal.SIGKILL, "is gone"), (signal.SIGSTOP, "did not answer")]:

        def main(rank, number=number, message=message):
            comm = faults.join(3)
            ranks.dist.barrier()
            if rank == 3:
                os.kill(os.getpid(), number)
            with ranks.raises_within(10, f"^rank 3 {message}"):
                comm.all_reduce(ranks.torch.ones(5))

        on_hosts([0, 0, 1, 1], main, casualties=[3])


@pytest.mark.parametrize("check", ["check_results", "check_traffic", "check_faults"])
def test_two_hosts(check):
    check_with_two_hosts(__file__, check)
