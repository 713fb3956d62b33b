"""Times allreduce_rmsnorm in CUDA graphs, with each rank a stream of one GPU.

That shows the kernels' own cost, and nothing about links between GPUs.
"""

import argparse
import os
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

# Streams that shared a hardware queue would wait for each other.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")

import torch
import torch.distributed as dist
import torch.nn.functional as F
from opbuilder.comm import Communicator, load_ops

WIDTH, CALLS = 4096, 100
Step = Callable[[Communicator, torch.Tensor, torch.Tensor, torch.Tensor], object]

STEPS: dict[str, Step] = {
    "fused": lambda comm, x, residual, weight: comm.allreduce_rmsnorm(x, residual, weight, 1e-6),
    "all_reduce alone": lambda comm, x, residual, weight: comm.all_reduce(x),
    "with torch's add and norm": lambda comm, x, residual, weight: F.rms_norm(
        comm.all_reduce(x) + residual, [WIDTH], weight, 1e-6
    ),
}


def microseconds(step: Step, comms: list[Communicator], tokens: int, dtype: torch.dtype) -> float:
    streams = [torch.cuda.Stream() for _ in comms]
    graphs = [torch.cuda.CUDAGraph() for _ in comms]
    inputs = [torch.randn(2 * tokens + 1, WIDTH, device="cuda", dtype=dtype) for _ in comms]
    for comm, stream, graph, data in zip(comms, streams, graphs, inputs, strict=True):
        x, residual, weight = data[:tokens], data[tokens:-1], data[-1]
        # Loading torch's kernels later could wait for a rank that waits for this one.
        F.rms_norm(x + residual, [WIDTH], weight, 1e-6)
        with torch.cuda.graph(graph, stream=stream):
            for _ in range(CALLS):
                step(comm, x, residual, weight)

    def replay() -> None:
        for stream, graph in zip(streams, graphs, strict=True):
            with torch.cuda.stream(stream):
                graph.replay()

    samples = []
    for _ in range(9):
        begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # The first replay lines the ranks up, and lets the host run ahead.
        replay()
        begin.record(streams[0])
        replay()
        end.record(streams[0])
        torch.cuda.synchronize()
        for comm in comms:
            comm.synchronize()
        samples.append(1e3 * begin.elapsed_time(end) / CALLS)
    return float(statistics.median(samples))


def measure(size: int, options: argparse.Namespace) -> None:
    store = dist.HashStore()
    with ThreadPoolExecutor(size) as pool:
        comms = list(
            pool.map(
                lambda rank: Communicator._from_store(store, rank, size, "cuda", 5), range(size)
            )
        )
        for tokens in options.tokens:
            dtype = getattr(torch, options.dtype)
            times = {name: microseconds(step, comms, tokens, dtype) for name, step in STEPS.items()}
            cells = [
                f"{name} {time:.2f} ({time / times['fused']:.2f}x)" for name, time in times.items()
            ]
            print(f"{size} ranks, {tokens:>4} tokens  " + "  ".join(cells), flush=True)
        list(pool.map(Communicator.close, comms))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4, 8])
    parser.add_argument("--tokens", type=int, nargs="+", default=[1, 8, 32, 64])
    parser.add_argument("--dtype", choices=["float32", "bfloat16", "float16"], default="bfloat16")
    options = parser.parse_args()
    load_ops()
    print(f"{torch.cuda.get_device_name()}, {options.dtype}, microseconds a call")
    for size in options.ranks:
        measure(size, options)


if __name__ == "__main__":
    main()
