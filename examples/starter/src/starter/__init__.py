"""A fused SwiGLU operator for PyTorch."""

from importlib import import_module
from typing import Any

import torch
from torch import Tensor

__all__ = ["swiglu"]

# Loading the extension registers the operators.
import_module("._C", __name__)


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    """`silu(gate) * up`, for two tensors of one shape, dtype and device."""
    return torch.ops.starter.swiglu(gate, up)


def _fake(gate: Tensor, up: Tensor) -> Tensor:
    """Tells torch.compile what the result looks like, with no data."""
    torch._check(gate.shape == up.shape, lambda: "gate and up must have the same shape")
    torch._check(gate.dtype == up.dtype, lambda: "gate and up must have the same dtype")
    return gate.new_empty(gate.shape)


def _save_inputs(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
    gate, up = ctx.saved_tensors
    sigmoid = gate.sigmoid()
    silu = gate * sigmoid
    return grad * up * (sigmoid + silu * (1 - sigmoid)), grad * silu


torch.library.register_fake("starter::swiglu", _fake)
torch.library.register_autograd("starter::swiglu", _backward, setup_context=_save_inputs)
