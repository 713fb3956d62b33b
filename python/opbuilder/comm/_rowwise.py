"""Torch's RowwiseParallel, with the product written straight into the all-reduce's buffer."""

from __future__ import annotations

import functools
import math
import weakref
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_module, parallel

from . import _backend, _handover, _trial
from ._communicator import MOST_SECONDS, Communicator, is_compiling, store_of
from ._rendezvous import Rendezvous

FUSED_TYPES = (torch.float32, torch.float16, torch.bfloat16)


class _Fusion(NamedTuple):
    #: Of the output. Zero where the group's own all-reduce is always the better one.
    most_bytes: float = 0
    handle: int = -1
    #: Kept open here, unless it is the backend's.
    comm: Communicator | None = None


# One for all of a group's layers.
_fusions: weakref.WeakKeyDictionary[dist.ProcessGroup, _Fusion] = weakref.WeakKeyDictionary()


def _new_fusion(group: dist.ProcessGroup, device_type: str) -> _Fusion:
    if device_type not in ("cpu", "cuda"):
        return _Fusion()
    is_gpu = device_type == "cuda"
    device = torch.device(device_type, torch.cuda.current_device() if is_gpu else None)
    if is_gpu and (route := _backend.gpu_route_of(group, device)):
        return _Fusion(handle=route[0], most_bytes=route[1])
    timeout = min(_backend.timeout_of(group, device), MOST_SECONDS)
    meeting = Rendezvous(store_of(group), group.rank(), group.size(), timeout)
    comm, most_bytes = None, math.inf
    if is_gpu:
        theirs = functools.partial(dist.all_reduce, group=group)
        comm, most_bytes = _trial.proven(meeting, device, theirs)
    elif len(set(meeting.gather(_handover.reach))) == 1:
        comm = Communicator(group, device, timeout)
    meeting.finish()
    return _Fusion(most_bytes, comm.handle, comm) if comm else _Fusion()


class _LinearAndSum(torch.autograd.Function):  # type: ignore[misc]
    """Every rank has the whole output and the same gradient for it, so nothing is sent back."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, bias: Any, handle: int) -> Any:
        ctx.save_for_backward(x, weight)
        return torch.ops.opbuilder.linear_allreduce(x, weight, bias, handle)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
        if torch.is_grad_enabled() and not is_compiling():
            raise RuntimeError(
                "OpBuilder's RowwiseParallel has no second derivative.\n"
                "Fix: use torch's RowwiseParallel with create_graph=True"
            )
        x, weight = ctx.saved_tensors
        rows = grad.reshape(-1, weight.shape[0])
        for_x, for_weight, for_bias, _ = ctx.needs_input_grad
        return (
            grad @ weight if for_x else None,
            rows.t() @ x.reshape(rows.shape[0], weight.shape[1]) if for_weight else None,
            rows.sum(0) if for_bias else None,
            None,
        )


class _Forward:
    """A layer's forward(). It holds numbers for the communicator, so that it can be copied."""

    def __init__(self, style: RowwiseParallel, layer: torch.nn.Linear, fusion: _Fusion) -> None:
        self.style, self.layer = style, layer
        self.handle, self.most_bytes = fusion.handle, fusion.most_bytes

    def __call__(self, input: torch.Tensor) -> torch.Tensor:
        style, weight, bias = self.style, self.layer.weight, self.layer.bias
        mesh, by_columns = weight.device_mesh, (Shard(-1),)
        if isinstance(input, DTensor) or style.input_layouts != by_columns:
            if not isinstance(input, DTensor):
                input = DTensor.from_local(input, mesh, style.input_layouts, run_check=False)
            input = input.redistribute(placements=by_columns).to_local()
        operands: list[Any] = [input, weight.to_local(), None if bias is None else bias.to_local()]
        if torch.is_autocast_enabled(input.device.type):
            dtype = torch.get_autocast_dtype(input.device.type)
            operands = [
                x if x is None or x.dtype == torch.float64 else x.to(dtype) for x in operands
            ]

        x = operands[0]
        size = x.shape[:-1].numel() * weight.shape[0] * x.element_size()
        if x.dtype in FUSED_TYPES and size <= self.most_bytes:
            out = _LinearAndSum.apply(*operands, self.handle)
        else:
            out = _summed(F.linear(*operands[:2]), mesh)
            out = out if bias is None else out + operands[2]
        if style.use_local_output:
            return out
        return DTensor.from_local(out, mesh, style.output_layouts, run_check=False)


def _summed(partial: torch.Tensor, mesh: Any) -> torch.Tensor:
    terms = DTensor.from_local(partial, mesh, [Partial()], run_check=False)
    return terms.full_tensor()


class RowwiseParallel(parallel.RowwiseParallel):  # type: ignore[misc]
    """Takes the arguments of torch's, and is torch's wherever the two steps cannot be fused."""

    def _apply(self, module: torch.nn.Module, device_mesh: Any) -> torch.nn.Module:
        is_plain = type(module).forward is torch.nn.Linear.forward and "forward" not in vars(module)
        if is_plain and self.output_layouts == (Replicate(),) and device_mesh.size() > 1:
            group = device_mesh.get_group()
            if group not in _fusions:
                _fusions[group] = _new_fusion(group, device_mesh.device_type)
            if (fusion := _fusions[group]).most_bytes:
                distribute_module(module, device_mesh, self._partition_linear_fn)
                module.forward = _Forward(self, module, fusion)
                return module
        return super()._apply(module, device_mesh)
