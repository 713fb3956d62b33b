"""A transformer block split over the ranks, beside the same block in one process.

torchrun --standalone --nproc-per-node 2 examples/tensor_parallel/run.py [--device cuda]
"""

import argparse
import os

import torch
import torch.distributed as dist
import torch.nn.functional as F
from opbuilder.comm import Communicator

WIDTH, HEADS, HIDDEN, EPS = 512, 8, 1536, 1e-6
Weights = dict[str, torch.Tensor]


def whole_weights(device: str) -> Weights:
    shapes = dict.fromkeys(["query", "key", "value", "output"], (WIDTH, WIDTH))
    shapes |= {"gate": (HIDDEN, WIDTH), "up": (HIDDEN, WIDTH), "down": (WIDTH, HIDDEN)}
    weights = {name: torch.randn(shape) / shape[1] ** 0.5 for name, shape in shapes.items()}
    weights |= {name: torch.rand(WIDTH) for name in ("attention_norm", "mlp_norm", "down_bias")}
    return {name: weight.to(device) for name, weight in weights.items()}


def shard(weights: Weights, rank: int, size: int) -> Weights:
    """Each rank takes some of the heads and of the hidden units."""
    own = dict(weights)
    for name in ("query", "key", "value", "gate", "up"):
        own[name] = weights[name].chunk(size, dim=0)[rank]
    for name in ("output", "down"):
        own[name] = weights[name].chunk(size, dim=1)[rank].contiguous()
    return own


def rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + EPS) * weight


def attend(x: torch.Tensor, w: Weights) -> torch.Tensor:
    x = rms_norm(x, w["attention_norm"])
    query, key, value = (
        F.linear(x, w[name]).unflatten(-1, (-1, WIDTH // HEADS)).transpose(1, 2)
        for name in ("query", "key", "value")
    )
    heads = F.scaled_dot_product_attention(query, key, value, is_causal=True)
    return F.linear(heads.transpose(1, 2).flatten(2), w["output"])


def expand(x: torch.Tensor, w: Weights) -> torch.Tensor:
    return F.silu(F.linear(x, w["gate"])) * F.linear(x, w["up"])


def block(x: torch.Tensor, w: Weights) -> torch.Tensor:
    x = x + attend(x, w)
    return x + F.linear(expand(rms_norm(x, w["mlp_norm"]), w), w["down"], w["down_bias"])


def parallel_block(x: torch.Tensor, w: Weights, comm: Communicator) -> torch.Tensor:
    normed, x = comm.allreduce_rmsnorm(attend(x, w), x, w["mlp_norm"], EPS)
    return x + comm.linear_allreduce(expand(normed, w), w["down"], w["down_bias"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    device = parser.parse_args().device
    if HEADS % int(os.environ.get("WORLD_SIZE", HEADS + 1)):
        parser.error("start it with torchrun, and 1, 2, 4 or 8 ranks")
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    dist.init_process_group("gloo")

    torch.manual_seed(0)
    weights, x = whole_weights(device), torch.randn(2, 32, WIDTH).to(device)
    with Communicator(device=device) as comm:
        result = parallel_block(x, shard(weights, comm.rank, comm.world_size), comm)
    torch.testing.assert_close(result, block(x, weights), rtol=1e-4, atol=1e-4)
    print(f"rank {comm.rank} of {comm.world_size} matches one process\n", end="")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
