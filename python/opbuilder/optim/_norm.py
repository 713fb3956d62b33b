"""The norm of gradients, and its sum over ranks. Each is a tensor, or None if there are none."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, TypeAlias

import torch
import torch.distributed as dist

from ._kernels import KERNELS
from ._plain import wide
from ._traced import is_tracing

Norm: TypeAlias = torch.Tensor | None


def joined(norms: Iterable[Norm]) -> Norm:
    found = [norm for norm in norms if norm is not None]
    return functools.reduce(lambda a, b: torch.hypot(a, b.to(a)), found) if found else None


def _by_torch(grad: torch.Tensor, scale: Any, sharers: Any) -> torch.Tensor:
    if grad.layout != torch.strided:
        raise RuntimeError("Adam does not support sparse gradients")
    norm = torch.linalg.vector_norm(wide(grad.detach().resolve_conj()))
    if hasattr(norm, "full_tensor"):
        # A DTensor's is of its own shard until it is gathered. It then must count only once.
        norm = norm.full_tensor()
        if sharers is not None:
            mesh = grad.device_mesh.mesh.flatten().tolist()
            norm = norm / len(set(mesh).intersection(dist.get_process_group_ranks(sharers))) ** 0.5
    return norm if scale is None else norm / torch.as_tensor(scale).to(norm)


def of(grads: Iterable[torch.Tensor], scale: Any, sharers: Any = None) -> Norm:
    """Of this rank's gradients, divided by the scale, and of the whole of each DTensor."""
    kernels, tracing = KERNELS.module, is_tracing()
    ordinary: list[torch.Tensor] = []
    others: list[torch.Tensor] = []
    for grad in grads:
        (ordinary if kernels.has_kernel(grad) and not tracing else others).append(grad)
    return joined([kernels.norm(ordinary, scale), *(_by_torch(g, scale, sharers) for g in others)])


def over(group: Any, device: torch.device, grads: Iterable[torch.Tensor], scale: Any) -> Norm:
    """Of all that the group's ranks hold. Each must call it, also with no gradients."""
    # NCCL cannot carry the norm of parameters that were offloaded to the CPU.
    kinds = [kind.type for kind in group._device_types]
    if kinds and device.type not in kinds:
        device = torch.device(kinds[0])
    square = torch.zeros((), dtype=torch.float64, device=device)
    if (own := of(grads, scale, group)) is not None:
        square.copy_(own).square_()
    dist.all_reduce(square, group=group)
    return square.sqrt_()
