"""The shared memory: its size, its place, who can reach it, and what is left of it."""

import contextlib
import ctypes.util
import os
import re
import resource
import signal
import socket
from pathlib import Path

import pytest
from support import allreduce, ranks

from opbuilder.comm import _handover  # isort: skip (needs torch, without which support.ranks skips)

NOBODY = 65534


def segments(process="self"):
    """The paths under /proc of a process's descriptors of our memory."""
    found = []
    for link in Path(f"/proc/{process}/fd").glob("*"):
        with contextlib.suppress(OSError):
            found += [link] * ("memfd:opbuilder" in os.readlink(link))
    return found


def as_another_user(act):
    if os.geteuid() != 0:
        pytest.skip("needs root, to become another user")

    def main(_):
        os.setuid(NOBODY)
        return act()

    return ranks.fork(1, main)[0]


@pytest.mark.parametrize("size", [2, 8, 20])
def test_it_fits_in_dockers_64_mib_and_closing_frees_it(size):
    def main(comm):
        allreduce.check_sums(comm, [300_000], allreduce.TYPES[:1])
        (segment,) = segments()
        status = segment.stat()
        # All of it is reserved, so no later touch can fail.
        assert status.st_size <= status.st_blocks * 512 <= 36 << 20
        assert status.st_mode & 0o777 == 0o600
        comm.close()
        assert not segments()
        assert "opbuilder (deleted)" not in Path("/proc/self/maps").read_text()

    ranks.connected(size, main)


def test_nothing_is_left_after_kill_9():
    inodes, barrier = ranks.FORK.SimpleQueue(), ranks.FORK.Barrier(3)

    def main(comm):
        (segment,) = segments()
        # No name leads to it, so its last descriptor and mapping are all that keep it.
        assert segment.stat().st_nlink == 0
        inodes.put(segment.stat().st_ino)
        barrier.wait()
        if comm.rank == 0:
            return
        os.kill(os.getpid(), signal.SIGKILL)

    ranks.connected(3, main, casualties=[1, 2])
    (inode,) = {inodes.get() for _ in range(3)}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            assert inode not in [link.stat().st_ino for link in segments(process.name)]


def test_another_user_cannot_open_it():
    def main(comm):
        (segment,) = segments(os.getpid())

        def attempt():
            with pytest.raises(PermissionError):
                segment.open("rb")

        as_another_user(attempt)

    as_another_user(int)
    ranks.connected(1, main)


def test_another_user_can_neither_give_nor_get_it_during_set_up():
    with _handover.Receiver() as receiver, open(os.devnull) as file:

        def intrude():
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(f"\0{receiver.name}")
                socket.send_fds(connection, [b"."], [file.fileno()])
            with pytest.raises(PermissionError, match="another user listens"):
                _handover.send(receiver.name, file.fileno(), 5)

        as_another_user(intrude)
        with pytest.raises(ConnectionError, match="was not handed over"):
            receiver.take()


def test_a_shortage_on_one_rank_is_an_error_on_all():
    def main(rank):
        if rank == 2:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        with ranks.raises_within(30, r"rank 2 could not set up .* cannot reserve \d+ bytes"):
            ranks.communication.Communicator(timeout=60)

    ranks.in_group(3, main)


def test_each_rank_places_its_own_buffers():
    if not ctypes.util.find_library("numa") or not Path("/proc/self/numa_maps").exists():
        pytest.skip("needs libnuma, and a kernel with NUMA")

    def main(comm):
        lines = Path("/proc/self/numa_maps").read_text().splitlines()
        return [line.split()[1] for line in lines if "memfd:opbuilder" in line]

    for policies in ranks.connected(2, main):
        assert policies and all(re.fullmatch(r"prefer:\d+", policy) for policy in policies)
