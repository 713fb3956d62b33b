"""The norm of gradients, and its sum over ranks. Each is a tensor, or None if there are none."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, TypeAlias

import torch
import torch.distributed as dist

from ._kernels import KERNELS
from ._plain import wide
from ._state import has_values
from ._traced import is_tracing

Norm: TypeAlias = torch.Tensor | None


def joined(norms: Iterable[Norm]) -> Norm:
    found = [norm for norm in norms if norm is not None]
    return functools.reduce(lambda a, b: torch.hypot(a, b.to(a)), found) if found else None


def _share(mesh: Any, sharers: Any) -> float:
    """What makes the norm of a DTensor count once, though each of its ranks has it."""
    if sharers is None:
        return 1.0
    ranks = set(mesh.mesh.flatten().tolist()).intersection(dist.get_process_group_ranks(sharers))
    return float(len(ranks) ** -0.5)


def _by_torch(grad: torch.Tensor, scale: Any, sharers: Any) -> torch.Tensor:
    if grad.layout != torch.strided:
        raise RuntimeError("Adam does not support sparse gradients")
    norm = torch.linalg.vector_norm(wide(grad.detach().resolve_conj()))
    if hasattr(norm, "full_tensor"):
        # A DTensor's is of its own shard until it is gathered.
        norm = norm.full_tensor() * _share(grad.device_mesh, sharers)
    return norm if scale is None else norm / torch.as_tensor(scale).to(norm)


def _is_made_of_parts(grad: torch.Tensor) -> bool:
    """Whether it is a DTensor whose ranks hold its very elements, and no terms of them."""
    placements = getattr(grad, "placements", None)
    if placements is None or any(place.is_partial() for place in placements):
        return False
    return grad.device_mesh.get_coordinate() is not None and has_values(grad)


def _of_dtensors(grads: list[torch.Tensor], scale: Any, sharers: Any) -> Norm:
    """With one all-reduce for each process group that splits any of them."""
    alike: dict[tuple[Any, tuple[int, ...]], list[torch.Tensor]] = {}
    for grad in grads:
        dims = tuple(dim for dim, place in enumerate(grad.placements) if not place.is_replicate())
        alike.setdefault((grad.device_mesh, dims), []).append(grad.detach().to_local())
    squares: list[torch.Tensor] = []
    split_by: dict[Any, list[int]] = {}
    for (mesh, dims), parts in alike.items():
        for dim in dims:
            if mesh.size(dim) > 1:
                split_by.setdefault(mesh.get_group(dim), []).append(len(squares))
        own = of(parts, scale)
        assert own is not None
        squares.append(own.double().square() * _share(mesh, sharers) ** 2)
    for group, indices in split_by.items():
        device = _device_for(group, squares[indices[0]].device)
        sums = torch.stack([squares[index].to(device) for index in indices])
        dist.all_reduce(sums, group=group)
        for index, total in zip(indices, sums, strict=True):
            squares[index] = total
    return joined(square.sqrt() for square in squares)


def of(grads: Iterable[torch.Tensor], scale: Any, sharers: Any = None) -> Norm:
    """Of this rank's gradients, divided by the scale, and of the whole of each DTensor."""
    kernels, tracing = KERNELS.module, is_tracing()
    ordinary: list[torch.Tensor] = []
    split: list[torch.Tensor] = []
    others: list[torch.Tensor] = []
    for grad in grads:
        if not tracing and kernels.has_kernel(grad):
            ordinary.append(grad)
        else:
            (split if not tracing and _is_made_of_parts(grad) else others).append(grad)
    norms = [kernels.norm(ordinary, scale), _of_dtensors(split, scale, sharers)]
    return joined([*norms, *(_by_torch(grad, scale, sharers) for grad in others)])


def _device_for(group: Any, device: torch.device) -> torch.device:
    """NCCL cannot carry the norm of parameters that were offloaded to the CPU."""
    kinds = [kind.type for kind in group._device_types]
    return torch.device(kinds[0]) if kinds and device.type not in kinds else device


def over(group: Any, device: torch.device, grads: Iterable[torch.Tensor], scale: Any) -> Norm:
    """Of all that the group's ranks hold. Each must call it, also with no gradients."""
    square = torch.zeros((), dtype=torch.float64, device=_device_for(group, device))
    if (own := of(grads, scale, group)) is not None:
        square.copy_(own).square_()
    dist.all_reduce(square, group=group)
    return square.sqrt_()
