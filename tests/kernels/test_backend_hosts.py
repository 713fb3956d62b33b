"""init_process_group("opbuilder") across two hosts."""

import functools

import pytest
from support import backend, hosts, models, ranks
from support.hosts import bytes_sent
from support.ranks import dist, torch

on_hosts = functools.partial(hosts.on_hosts, backend="opbuilder")


def check_results():
    def main(_):
        # The last has a share for each lane.
        backend.check_sums([1, 0, 33, 1001, 150_001], types=[torch.float32], exact=True)
        backend.check_sums([1001], types=[torch.float16], exact=True)
        backend.check_moves([5, 1001] if torch.__version__ >= "2.7" else [])
        return models.ddp()

    def uneven(_):
        backend.check_sums([33, 300_001], types=[torch.float32], exact=True, scatter=False)
        return models.ddp()

    for places, function in [([0, 0, 1, 1], main), ([0, 1, 1], uneven), ([0, 1], uneven)]:
        expected = hosts.on_hosts(places, lambda _: models.ddp())
        assert on_hosts(places, function) == [pytest.approx(row, abs=1e-6) for row in expected]


def check_traffic():
    def main(_):
        x, shares = torch.ones(6 << 18), []
        for call in (dist.all_reduce, lambda x: backend.reduce_scatter_single(x[: 1 << 18] * 0, x)):
            dist.barrier()
            before = bytes_sent()
            dist.barrier()
            call(x)
            dist.barrier()
            shares.append((bytes_sent() - before) / x.nbytes)
        return shares

    # However many ranks a host has. Gloo's ring would send five thirds of the tensor.
    for shares in on_hosts([0, 0, 0, 1, 1, 1], main):
        assert shares == pytest.approx([1, 0.5], rel=0.1)


def check_faults():
    other_host = "a rank of another host is gone or did not answer"
    for name, culprit, message in [("killed", 3, "rank 3 is gone"), ("stopped", 2, "rank 2 did")]:

        def main(rank, name=name, culprit=culprit, message=message):
            backend.meet_mishap(name, culprit, other_host if rank < 2 else message)

        on_hosts([0, 0, 1, 1], main, casualties=[culprit])

    def disagree(rank):
        with ranks.raises_within(30, "the ranks disagree: .*rank 2 called all_reduce on 9001"):
            dist.all_reduce(torch.ones(9000 + rank // 2))

    on_hosts([0, 0, 1, 1], disagree)


@pytest.mark.parametrize("check", ["check_results", "check_traffic", "check_faults"])
def test_two_hosts(check):
    backend.run(1, int)
    hosts.check_with_two_hosts(__file__, check)
