"""Runs a test's function on several ranks: forked processes, or threads with a stream each."""

import contextlib
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.project import run, with_sources

torch = pytest.importorskip("torch", reason="needs a real torch")
dist = torch.distributed

from opbuilder import comm as communication  # noqa: E402

FORK = multiprocessing.get_context("fork")


def _child(main, rank, pipe):
    # A pool that the parent started has no threads here.
    torch.set_num_threads(1)
    try:
        pipe.send((True, main(rank)))
    except BaseException:
        pipe.send((False, traceback.format_exc()))


def fork(size, main, casualties=(), limit=300):
    """What main(rank) returns in each of `size` processes. Casualties are not waited for."""
    communication.load_ops()
    children = []
    for rank in range(size):
        ours, theirs = FORK.Pipe()
        child = FORK.Process(target=_child, args=(main, rank, theirs))
        child.start()
        theirs.close()
        children.append((child, ours))
    results, errors, deadline = [], [], time.monotonic() + limit
    try:
        for rank, (child, pipe) in enumerate(children):
            if rank in casualties:
                continue
            try:
                has_ended = pipe.poll(max(deadline - time.monotonic(), 0))
                ok, result = pipe.recv() if has_ended else (False, f"hung for {limit} s")
            except EOFError:
                child.join()
                ok, result = False, f"ended with status {child.exitcode}"
            (results if ok else errors).append(result if ok else f"rank {rank}: {result}")
    finally:
        for child, _ in children:
            child.kill()
            child.join()
    assert not errors, "\n".join(errors)
    return results


def in_group(size, main, backend="gloo", before=None, **options):
    """The same, in a default process group. before(rank) runs ahead of that."""
    with tempfile.TemporaryDirectory() as folder:

        def member(rank):
            os.environ["GLOO_SOCKET_IFNAME"] = "lo"
            if before:
                before(rank)
            store = dist.FileStore(f"{folder}/store", size)
            dist.init_process_group(backend, store=store, rank=rank, world_size=size)
            result = main(rank)
            if "NCCL_HOSTID" in os.environ:
                # A rank that has its result may still be sending the others theirs.
                store.set(f"done {rank}", "")
                store.wait([f"done {other}" for other in range(size)])
            return result

        return fork(size, member, **options)


def share_the_gpu(rank):
    # NCCL refuses two ranks on one GPU of one host. It then uses sockets.
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")


def connected(size, main, device="cpu", timeout=60, direct=True, **options):
    """What main(communicator) returns on each rank."""

    def member(rank):
        comm = communication.Communicator(device=device, timeout=timeout, direct=direct)
        with comm:
            result = main(comm)
        # No rank ends while another still reads from its sockets.
        if not options.get("casualties"):
            dist.barrier()
        return result

    return in_group(size, member, **options)


def streams(size, main, timeout=10):
    """main(communicator) in threads, so that the ranks' kernels really run side by side."""

    def process(_):
        os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "32"
        torch.cuda.init()
        store, queues = dist.HashStore(), [torch.cuda.Stream() for _ in range(size)]

        def member(rank):
            with torch.cuda.stream(queues[rank]):
                join = communication.Communicator._from_store
                with join(store, rank, size, "cuda", timeout) as comm:
                    return main(comm)

        with ThreadPoolExecutor(size) as pool:
            futures = [pool.submit(member, rank) for rank in range(size)]
        errors = [traceback.format_exception(f.exception()) for f in futures if f.exception()]
        assert not errors, "\n".join("".join(error) for error in errors)
        return [future.result() for future in futures]

    return fork(1, process)[0]


def torchrun(size, *command):
    communication.load_ops()
    launcher = [sys.executable, "-B", "-m", "torch.distributed.run", f"--nproc-per-node={size}"]
    # --standalone, with no need for the host's name to resolve.
    alone = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return run(*launcher, *alone, *command, env=with_sources(GLOO_SOCKET_IFNAME="lo"))


@contextlib.contextmanager
def raises_within(seconds, pattern, kind=RuntimeError):
    """The limit tells a bounded wait from one that ran into a longer one. It measures no speed."""
    start = time.monotonic()
    with pytest.raises(kind, match=pattern):
        yield
    assert time.monotonic() - start < seconds
