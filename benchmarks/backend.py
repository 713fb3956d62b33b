"""Times the backend "opbuilder" in turn with Gloo, on CPU ranks that it starts itself.

python benchmarks/backend.py                  # collectives, DDP, FSDP2, and a Llama (transformers)
sh benchmarks/two_hosts.sh python benchmarks/backend.py --hosts 2 --ranks 4
"""

import argparse
import copy
import ctypes
import importlib.util
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import opbuilder.comm
import torch
import torch.distributed as dist
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import parallel

Call = Callable[[], object]
# Each has a label, and makes its call for a process group.
Cases = Iterator[tuple[str, Callable[[Any], Call]]]

all_gather = getattr(dist, "all_gather_single", None) or dist.all_gather_into_tensor
reduce_scatter = getattr(dist, "reduce_scatter_single", None) or dist.reduce_scatter_tensor
TOKENS = 32


def seconds(call: Call, count: int) -> float:
    """Of one call, on the slowest rank."""
    dist.barrier()
    # The first lines the ranks up.
    call()
    begin = time.perf_counter()
    for _ in range(count):
        call()
    value = torch.tensor((time.perf_counter() - begin) / count)
    dist.all_reduce(value, dist.ReduceOp.MAX)
    return float(value)


def compare(label: str, calls: dict[str, Call], rounds: int) -> None:
    counts = [max(2, min(2000, int(0.05 / seconds(call, 2)))) for call in calls.values()]
    samples = [list(map(seconds, calls.values(), counts)) for _ in range(rounds)]
    medians = [1e6 * statistics.median(column) for column in zip(*samples, strict=True)]
    cells = (f"{name} {us:.1f} us" for name, us in zip(calls, medians, strict=True))
    if dist.get_rank() == 0:
        print(f"{label:>28}  {'  '.join(cells)}  ({medians[1] / medians[0]:.2f}x)", flush=True)


def collectives(options: argparse.Namespace) -> Cases:
    for kib in options.kib:
        # Sums are in place, so anything but zeros would overflow.
        whole = torch.zeros(kib * 256 // options.ranks * options.ranks)
        part = torch.zeros(whole.numel() // options.ranks)
        for name, call, arguments in [
            ("all_reduce", dist.all_reduce, [whole]),
            ("all_gather", all_gather, [whole, part]),
            ("reduce_scatter", reduce_scatter, [part, whole]),
            ("broadcast", dist.broadcast, [whole, 0]),
        ]:
            yield f"{name}, {kib} KiB", lambda g, f=call, a=arguments: lambda: f(*a, group=g)  # type: ignore[misc]
    yield "barrier", lambda group: lambda: dist.barrier(group)


def training(_: argparse.Namespace) -> Cases:
    """A transformer of 3.2 million weights, on 128 tokens a rank."""

    def step(wrap: Callable[[Any], Any]) -> Call:
        layers = (torch.nn.TransformerEncoderLayer(256, 4, 1024, 0.0) for _ in range(4))
        model, x = wrap(torch.nn.Sequential(*layers)), torch.randn(64, 2, 256)
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
        return lambda: (optimizer.zero_grad(), model(x).sum().backward(), optimizer.step())

    def sharded(model: Any, group: Any) -> Any:
        for part in (*model, model):
            fully_shard(part, mesh=dist.DeviceMesh.from_group(group, "cpu"))
        return model

    ddp = torch.nn.parallel.DistributedDataParallel
    yield "DDP step", lambda group: step(lambda model: ddp(model, process_group=group))
    yield "FSDP2 step", lambda group: step(lambda model: sharded(model, group))


def llama(_: argparse.Namespace) -> Cases:
    """Transformers' own tensor parallelism, on 4 layers of width 512 with random weights."""
    import transformers

    transformers.logging.disable_progress_bar()
    config = transformers.LlamaConfig(
        vocab_size=2048,
        hidden_size=512,
        intermediate_size=1408,
        num_hidden_layers=4,
        num_attention_heads=8,
    )
    torch.manual_seed(0)
    whole, prompt = transformers.LlamaForCausalLM(config), torch.arange(8)[None]

    def generating(model: Any) -> Call:
        lengths = {"min_new_tokens": TOKENS, "max_new_tokens": TOKENS}
        return lambda: model.generate(prompt, do_sample=False, pad_token_id=0, **lengths)

    def unchanged(group: Any) -> Call:
        with tempfile.TemporaryDirectory() as folder:
            config.save_pretrained(folder)
            torch.save(whole.state_dict(), f"{folder}/pytorch_model.bin")
            # Transformers splits a model over the default group.
            world, dist.group.WORLD = dist.group.WORLD, group
            split = transformers.DistributedConfig(tp_size=group.size())
            model = type(whole).from_pretrained(folder, distributed_config=split)
            dist.group.WORLD = world
        return generating(model)

    def by_styles(group: Any) -> Call:
        is_ours = dist.get_backend(group) == "opbuilder"
        rowwise = (opbuilder.comm if is_ours else parallel).RowwiseParallel
        columns = "self_attn.[qkv]_proj", "mlp.gate_proj", "mlp.up_proj"
        plan = {name: parallel.ColwiseParallel() for name in columns}
        plan |= {name: rowwise() for name in ("self_attn.o_proj", "mlp.down_proj")}
        model = copy.deepcopy(whole)
        for layer in model.model.layers:
            parallel.parallelize_module(layer, dist.DeviceMesh.from_group(group, "cpu"), plan)
        return generating(model)

    yield f"Llama, {TOKENS} tokens", unchanged
    yield "with each RowwiseParallel", by_styles


WORK = {"collectives": collectives, "training": training, "llama": llama}


def run_rank(rank: int, store: str, options: argparse.Namespace) -> None:
    if options.hosts > 1:
        host = rank * options.hosts // options.ranks
        with open(f"/run/netns/host{host}") as namespace:
            if ctypes.CDLL(None).setns(namespace.fileno(), 0) != 0:
                raise OSError("cannot enter the host's network namespace")
        os.environ["GLOO_SOCKET_IFNAME"] = f"cable{host}"
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(options.ranks))
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=options.ranks)
    groups = {"ours": dist.new_group(backend="opbuilder"), "Gloo": dist.new_group()}
    for work in options.work:
        for label, make in WORK[work](options):
            compare(label, {name: make(group) for name, group in groups.items()}, options.rounds)
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    possible = [
        work for work in WORK if work != "llama" or importlib.util.find_spec("transformers")
    ]
    parser.add_argument("--work", choices=WORK, nargs="*", default=possible)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--hosts", type=int, choices=[1, 2], default=1)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument(
        "--kib", type=int, nargs="*", default=[4, 16384], help="of the whole tensor"
    )
    options = parser.parse_args()

    print(
        f"torch {torch.__version__}, {options.ranks} ranks on {options.hosts} host(s)", flush=True
    )
    with tempfile.TemporaryDirectory() as folder:
        arguments = f"{folder}/store", options
        torch.multiprocessing.start_processes(
            run_rank, arguments, options.ranks, start_method="fork"
        )


if __name__ == "__main__":
    main()
