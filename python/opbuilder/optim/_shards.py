"""Shows the kernels this rank's part of each DTensor, as FSDP2 and tensor parallelism make them."""

from __future__ import annotations

from typing import Any

import torch

from ._state import Copies, Group, State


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
    shards: list[torch.Tensor],
) -> tuple[list[Group], dict[torch.Tensor, State], Copies]:
    """The same, with each of the shards' tensors replaced by a view of its local part."""
    parts = {shard: _local(shard).detach() for shard in shards}
    state, copies = dict(state), dict(copies)
    for shard, part in parts.items():
        part.grad = _local(shard.grad)
        state[part] = {key: _local(value) for key, value in state.pop(shard).items()}
        if shard in copies:
            copies[part] = _local(copies.pop(shard))
    groups = [{**group, "params": [parts.get(p, p) for p in group["params"]]} for group in groups]
    return groups, state, copies
