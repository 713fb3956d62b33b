"""Small models, trained in the default process group as torch's tutorials do it."""

import importlib

import pytest

from support.ranks import dist, torch

nn = torch.nn
# Optimizers and DDP import it, which would take each rank seconds.
importlib.import_module("torch._dynamo")

needs_dtensor = pytest.mark.skipif(
    torch.__version__ < "2.8", reason="FSDP2 over Gloo, the reference, needs torch 2.8"
)


def mlp():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(12, 24), nn.Tanh(), nn.Linear(24, 12), nn.Linear(12, 5))


def train(model, own_data=True, device="cpu"):
    """The losses and the whole weights after a few steps, as lists."""
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.1, foreach=False), []
    for step in range(3):
        seed = 10 * step + (dist.get_rank() if own_data else 0)
        x = torch.randn(2, 4, 12, generator=torch.Generator().manual_seed(seed)).to(device)
        optimizer.zero_grad()
        loss = model(x).sub(1).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    whole = [p.full_tensor() if hasattr(p, "full_tensor") else p for p in model.parameters()]
    return [*losses, *torch.cat([p.detach().flatten() for p in whole]).tolist()]


def ddp(device="cpu"):
    # Several buckets, so that some are in flight during the backward pass.
    model = nn.parallel.DistributedDataParallel(mlp().to(device), bucket_cap_mb=0.0005)
    return train(model, device=device)


def mesh(*shape, **options):
    from torch.distributed.device_mesh import init_device_mesh

    return init_device_mesh("cpu", shape or (dist.get_world_size(),), **options)


def fully_sharded(model, over):
    from torch.distributed.fsdp import fully_shard

    for part in (model[0], model[2], model):
        fully_shard(part, mesh=over)
        # That Gloo's reduce-scatter sums where it is asked to average.
        if dist.get_backend() == "gloo" and torch.__version__ < "2.10":
            part.set_force_sum_reduction_for_comms(True)
    return model


def fsdp2():
    return train(fully_sharded(mlp(), mesh()))


def hybrid():
    return train(fully_sharded(mlp(), mesh(2, 2, mesh_dim_names=("copies", "shards"))))


def split(over, rowwise=None, model=None):
    from torch.distributed.tensor import parallel

    plan = {"0": parallel.ColwiseParallel(), "2": rowwise or parallel.RowwiseParallel()}
    return parallel.parallelize_module(model or mlp(), over, plan)


def tensor_parallel():
    return train(split(mesh()), own_data=False)
