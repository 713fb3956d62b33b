"""Times opbuilder.comm from Python, in turn with the group's backend and with MPI.

mpiexec -n 2 python benchmarks/allreduce.py                     # Gloo and MPI (mpi4py)
torchrun --nproc-per-node 8 benchmarks/allreduce.py             # Gloo
torchrun --nproc-per-node 8 benchmarks/allreduce.py --device cuda   # NCCL, a GPU for each rank
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
import torch.nn.functional as F
from opbuilder.comm import Communicator

Calls = dict[str, Callable[[], object]]


def start(device: str) -> Any:
    """Starts the process group, and gives MPI's communicator if mpiexec started us."""
    backend = "cpu:gloo,cuda:nccl" if device == "cuda" else "gloo"
    world = None
    if "RANK" in os.environ:
        dist.init_process_group(backend)
    else:
        from mpi4py import MPI

        world = MPI.COMM_WORLD
        store = dist.TCPStore("127.0.0.1", 0, is_master=True) if world.rank == 0 else None
        port = world.bcast(store and store.port)
        store = store or dist.TCPStore("127.0.0.1", port)
        dist.init_process_group(backend, store=store, rank=world.rank, world_size=world.size)
    if device == "cuda":
        torch.cuda.set_device(dist.get_rank() % torch.cuda.device_count())
    return world


def slowest(seconds: float) -> float:
    value = torch.tensor(seconds)
    dist.all_reduce(value, dist.ReduceOp.MAX)
    return float(value)


def time_calls(call: Callable[[], object], count: int, comm: Communicator) -> float:
    # The first also lines the ranks up.
    call()
    comm.synchronize()
    begin = time.perf_counter()
    for _ in range(count):
        call()
    comm.synchronize()
    return slowest((time.perf_counter() - begin) / count)


def compare(label: str, calls: Calls, comm: Communicator, rounds: int) -> None:
    """Prints each call's median in microseconds, and its ratio to the first."""
    counts = {
        name: max(3, min(2000, int(0.03 / time_calls(call, 3, comm))))
        for name, call in calls.items()
    }
    samples = [
        [time_calls(call, counts[name], comm) for name, call in calls.items()]
        for _ in range(rounds)
    ]
    medians = [1e6 * statistics.median(column) for column in zip(*samples, strict=True)]
    cells = [
        f"{name} {median:.1f} ({median / medians[0]:.2f}x)"
        for name, median in zip(calls, medians, strict=True)
    ]
    if comm.rank == 0:
        print(f"{label:>22}  " + "  ".join(cells), flush=True)


def sums(comm: Communicator, world: Any, kib: int, backend: str) -> Calls:
    x = torch.randn(kib * 256, device=comm.device)
    # The backend sums in place, so anything but zeros would overflow.
    out, zeros = torch.empty_like(x), torch.zeros_like(x)
    calls: Calls = {
        "ours": lambda: comm.all_reduce(x, out),
        "with a new tensor": lambda: comm.all_reduce(x),
        backend: lambda: dist.all_reduce(zeros),
    }
    if world is not None and x.is_cpu:
        source, target = x.numpy(), out.numpy()
        calls["MPI"] = lambda: world.Allreduce(source, target)
    return calls


def linears(comm: Communicator, tokens: int, dtype: torch.dtype, backend: str) -> Calls:
    x = torch.randn(tokens, 1024, device=comm.device, dtype=dtype)
    weight = torch.randn(1024, 1024, device=comm.device, dtype=dtype)
    return {
        "ours": lambda: comm.linear_allreduce(x, weight),
        "F.linear alone": lambda: F.linear(x, weight),
        f"F.linear and {backend}": lambda: dist.all_reduce(F.linear(x, weight)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--kib", type=int, nargs="*", default=[4, 64, 1024, 16384])
    parser.add_argument("--tokens", type=int, nargs="*", default=[1, 4, 16])
    parser.add_argument(
        "--linear-dtype", choices=["float32", "bfloat16", "float16"], default="float32"
    )
    options = parser.parse_args()

    torch.set_num_threads(int(os.environ.get("OMP_NUM_THREADS", "1")))
    world = start(options.device)
    backend = "NCCL" if options.device == "cuda" else "Gloo"
    with Communicator(device=options.device) as comm:
        if comm.rank == 0:
            print(f"{comm.world_size} ranks, microseconds a call")
        for kib in options.kib:
            compare(f"fp32, {kib} KiB", sums(comm, world, kib, backend), comm, options.rounds)
        for tokens in options.tokens:
            calls = linears(comm, tokens, getattr(torch, options.linear_dtype), backend)
            compare(f"linear, {tokens} tokens", calls, comm, options.rounds)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
