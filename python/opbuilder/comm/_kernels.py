"""The modules of kernels/allreduce and kernels/c10d."""

import functools

import torch

from .._kernels import Kernels

KERNELS = Kernels("allreduce", interface=3)
BACKEND = Kernels("c10d", interface=1, has_cuda=False)
BACKEND_NAME = "opbuilder"


def load_ops() -> None:
    """Registers the operators under torch.ops.opbuilder, and builds them first if need be."""
    _ = KERNELS.module
    _keep_in_order()


@functools.cache
def _keep_in_order() -> None:
    """Otherwise torch.compile may drop or reorder calls, and differently on each rank."""
    try:
        from torch._higher_order_ops.effects import _EffectType, _register_effectful_op
    except ImportError:
        return
    for name in ("all_reduce", "linear_allreduce", "allreduce_rmsnorm"):
        operator = getattr(torch.ops.opbuilder, name).default
        _register_effectful_op(operator, _EffectType.ORDERED)
