"""Shows the kernels this rank's part of each DTensor, as FSDP2 and tensor parallelism make them."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from ._state import Copies, Group, State, has_values

# As in kernels/adam/window.h: the first element's index, and each cut's run and gap.
Window = tuple[int, tuple[tuple[int, int], ...]]


class Place(NamedTuple):
    """Where a parameter lies in the unsharded model, so that it draws the noise it would there."""

    position: int | None
    window: Window | None


Places = dict[torch.Tensor, Place]

# Asking a DTensor for its offsets takes longer than updating it.
_windows: dict[Any, Window] = {}


def mesh_shape(shard: torch.Tensor) -> tuple[int, ...]:
    return tuple(map(shard.device_mesh.size, range(shard.device_mesh.ndim)))


def _window(shard: torch.Tensor, part: torch.Tensor) -> Window:
    split = mesh_shape(shard), tuple(shard.device_mesh.get_coordinate()), tuple(shard.placements)
    key = *split, shard.shape, part.stride(), part.is_complex()
    if key not in _windows:
        # The one way to ask that every supported torch has.
        from torch.distributed.checkpoint.planner_helpers import _create_chunk_from_dtensor

        offsets = _create_chunk_from_dtensor(shard).offsets
        first, cuts = 0, []
        run = stride = 2 if part.is_complex() else 1
        # Noise goes by the order in memory.
        dims = list(reversed(range(part.dim())))
        for dim in dims if part.is_contiguous() else sorted(dims, key=part.stride):
            first += offsets[dim] * stride
            run *= part.shape[dim]
            if part.shape[dim] < shard.shape[dim] and run < part.numel() * (1 + part.is_complex()):
                cuts.append((run, (shard.shape[dim] - part.shape[dim]) * stride))
            stride *= shard.shape[dim]
        _windows[key] = first, tuple(cuts)
    return _windows[key]


def _local(value: Any) -> Any:
    return value.to_local() if hasattr(value, "to_local") else value


def is_shard(param: torch.Tensor, state: State, copy: torch.Tensor | None) -> bool:
    """Whether it is a DTensor that is split like its other tensors, so a part stands alone."""
    placements = getattr(param, "placements", None)
    if placements is None or any(place.is_partial() for place in placements):
        return False
    others = [param.grad, copy, *(value for key, value in state.items() if key != "step")]
    tensors = filter(torch.is_tensor, others)
    return all(getattr(tensor, "placements", None) == placements for tensor in tensors)


def localised(
    groups: list[Group],
    state: dict[torch.Tensor, State],
    copies: Copies,
    places: Places,
    shards: list[torch.Tensor],
) -> tuple[list[Group], dict[torch.Tensor, State], Copies, Places]:
    """The same, with each of the shards' tensors replaced by a view of its local part."""
    parts = {shard: _local(shard).detach() for shard in shards}
    state, copies, places = dict(state), dict(copies), dict(places)
    for shard, part in parts.items():
        part.grad = _local(shard.grad)
        state[part] = {key: _local(value) for key, value in state.pop(shard).items()}
        if shard in copies:
            copies[part] = _local(copies.pop(shard))
    for shard in (p for group in groups if group["stochastic_rounding"] for p in group["params"]):
        if shard in parts and parts[shard].numel() and has_values(shard):
            places[parts[shard]] = Place(None, _window(shard, parts[shard]))
    groups = [{**group, "params": [parts.get(p, p) for p in group["params"]]} for group in groups]
    return groups, state, copies, places
