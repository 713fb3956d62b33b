"""Clipping by the whole model's norm over NCCL.

The ranks are forked, so nothing may have started CUDA in this process: run this file on its own.
"""

import pytest
import torch
from opbuilder import optim
from support import ranks
from torch.distributed.fsdp import CPUOffload, FullyShardedDataParallel
from torch.distributed.optim import ZeroRedundancyOptimizer


def network():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(6, 9), torch.nn.Linear(9, 3)).cuda()


def backward(model):
    model(torch.ones(6, device="cuda")).square().sum().backward()


@pytest.mark.parametrize("wrapper", ["ZeRO", "FSDP", "FSDP with offloading"])
def test_the_norm_is_the_whole_models(wrapper):
    assert torch.cuda.device_count(), "the gpu tier needs a GPU"
    optim.load_ops()

    def main(_):
        whole, model = network(), network()
        if wrapper == "ZeRO":
            outer = ZeroRedundancyOptimizer(model.parameters(), optim.AdamW, max_grad_norm=0.5)
            inner = outer.optim
        else:
            offload = CPUOffload(wrapper != "FSDP")
            model = FullyShardedDataParallel(model, cpu_offload=offload, device_id=0)
            outer = inner = optim.AdamW(model.parameters(), max_grad_norm=0.5)
        backward(whole)
        expected = float(torch.nn.utils.clip_grad_norm_(whole.parameters(), 0.5))
        backward(model)
        outer.step()
        assert float(inner.grad_norm) == pytest.approx(expected, rel=1e-5)

    ranks.in_group(2, main, "nccl", ranks.share_the_gpu, limit=60)
