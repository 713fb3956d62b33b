"""Two hosts: network namespaces with a cable between them."""

import ctypes
import os
import shutil
import signal
import sys

import pytest
from support import allreduce, faults, ranks
from support.project import run, with_sources

NETWORK = """
set -e
mount -t tmpfs none /run
ip link add cable0 type veth peer name cable1
for n in 0 1; do
  ip netns add host$n
  ip link set cable$n netns host$n
  ip -n host$n address add 192.0.2.$((n + 1))/24 dev cable$n
  ip -n host$n link set cable$n up
  ip -n host$n link set lo up
done
exec "$@"
"""


def on_hosts(hosts, main, **options):
    def before(rank):
        with open(f"/run/netns/host{hosts[rank]}") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
        os.environ["GLOO_SOCKET_IFNAME"] = f"cable{hosts[rank]}"

    return ranks.in_group(len(hosts), main, before=before, **options)


def bytes_sent():
    with open("/proc/thread-self/net/dev") as file:
        return sum(int(line.split()[9]) for line in file if "cable" in line)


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
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    private = ["unshare", "--map-root-user", "--mount", "--net", "sh", "-c", NETWORK, "sh"]
    if not shutil.which("ip", path=path) or run(*private, "true", env={"PATH": path}).status:
        pytest.skip("needs iproute2, and the right to make network namespaces")
    ranks.communication.load_ops()
    code = "import runpy, sys; runpy.run_path(sys.argv[1])[sys.argv[2]](); print('held')"
    command = [sys.executable, "-B", "-c", code, __file__, check]
    run(*private, *command, env=with_sources(PATH=path)).ok("held")
