"""Two hosts: network namespaces with a cable between them."""

import ctypes
import os
import shutil
import sys

import pytest

from support import ranks
from support.project import ROOT, run, with_sources


def on_hosts(hosts, main, **options):
    """main(rank) in a process group, with each rank on the host of that number."""

    def before(rank):
        with open(f"/run/netns/host{hosts[rank]}") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
        os.environ["GLOO_SOCKET_IFNAME"] = f"cable{hosts[rank]}"

    return ranks.in_group(len(hosts), main, before=before, **options)


def bytes_sent():
    with open("/proc/thread-self/net/dev") as file:
        return sum(int(line.split()[9]) for line in file if "cable" in line)


def check_with_two_hosts(file, function):
    """Calls that function of that file in a process that has the hosts."""
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    private = ["sh", ROOT / "benchmarks/two_hosts.sh"]
    if not shutil.which("ip", path=path) or run(*private, "true", env={"PATH": path}).status:
        pytest.skip("needs iproute2, and the right to make network namespaces")
    ranks.communication.load_ops()
    code = "import runpy, sys; runpy.run_path(sys.argv[1])[sys.argv[2]](); print('held')"
    command = [sys.executable, "-B", "-c", code, file, function]
    run(*private, *command, env=with_sources(PATH=path)).ok("held")
