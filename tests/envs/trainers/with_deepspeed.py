"""Two ranks under DeepSpeed's ZeRO must match torch in one process."""

import os
import sys

import deepspeed
import pytest
import torch
import torch.distributed as dist
from opbuilder import optim

# It would spend a minute building a quicker all-reduce.
deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False


def make(kind, **options):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(6, 9), torch.nn.Tanh(), torch.nn.Linear(9, 3))
    groups = [{"params": list(model[0].parameters())}, {"params": list(model[2].parameters())}]
    return model, kind(groups, lr=0.1, eps=0.1, **options)


def loss(model, step, ranks):
    x = torch.randn(2, 5, 6, generator=torch.Generator().manual_seed(step))
    return model(x[ranks]).sub(3).square().mean()


def engine_of(model, optimizer, stage, own_limit):
    config = {
        "train_micro_batch_size_per_gpu": 5,
        "gradient_clipping": own_limit,
        "zero_allow_untested_optimizer": True,
        "zero_optimization": {"stage": stage, "reduce_bucket_size": 1000},
    }
    return deepspeed.initialize(model=model, optimizer=optimizer, config=config)[0]


def check(rank, stage, own_limit):
    model, ours = make(optim.AdamW, max_grad_norm=0.5)
    engine = engine_of(model, ours, stage, own_limit)
    reference, theirs = make(torch.optim.AdamW)
    for step in range(3):
        engine.backward(loss(engine, step, [rank]))
        engine.step()
        theirs.zero_grad()
        loss(reference, step, [0, 1]).backward()
        torch.nn.utils.clip_grad_norm_(reference.parameters(), own_limit or torch.inf)
        norm = torch.nn.utils.clip_grad_norm_(reference.parameters(), 0.5)
        theirs.step()
        torch.testing.assert_close(ours.grad_norm.float(), norm)
    with deepspeed.zero.GatheredParameters(list(model.parameters())):
        torch.testing.assert_close(list(model.parameters()), list(reference.parameters()))


def main(rank):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2")
    dist.init_process_group("gloo", store=dist.FileStore(sys.argv[1], 2), rank=rank, world_size=2)
    for stage in range(4):
        for own_limit in (0.0, 1.0):
            check(rank, stage, own_limit)

    model, ours = make(optim.AdamW)
    ours.param_groups[0]["max_grad_norm"] = 0.5
    engine = engine_of(model, ours, 2, 0.0)
    engine.backward(loss(engine, 0, [rank]))
    with pytest.raises(RuntimeError, match=r'Fix: .*"gradient_clipping"'):
        engine.step()
    print(f"rank {rank} matches", flush=True)


if __name__ == "__main__":
    optim.load_ops()
    torch.multiprocessing.start_processes(main, nprocs=2, start_method="fork")
