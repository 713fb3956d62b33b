"""For callers who keep no communicator of their own."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, field
from typing import NoReturn

import torch
import torch.distributed as dist

from ._communicator import Communicator, is_compiling, member_of


@dataclass
class _Made:
    by_device: dict[torch.device, Communicator] = field(default_factory=dict)
    # Calls that reached no communicator. Each counts them, or its ranks would be a call apart.
    refusals: int = 0


_made: weakref.WeakKeyDictionary[dist.ProcessGroup, _Made] = weakref.WeakKeyDictionary()


def _communicator(group: dist.ProcessGroup | None, device: torch.device) -> Communicator:
    group = member_of(group)
    made = _made.get(group) or _made.setdefault(group, _Made())
    if device not in made.by_device:
        if device.type not in ("cpu", "cuda"):
            _refuse(group, ValueError(f"input must be on a CPU or a CUDA device, not {device}"))
        made.by_device[device] = Communicator(group, device)
        for _ in range(made.refusals):
            made.by_device[device]._native.count_refusal()
    return made.by_device[device]


def _refuse(group: dist.ProcessGroup | None, error: Exception) -> NoReturn:
    made = _made.setdefault(member_of(group), _Made())
    made.refusals += 1
    for communicator in made.by_device.values():
        communicator._native.count_refusal()
    raise error


def _handle(group: dist.ProcessGroup | None, device: torch.device) -> int:
    return _communicator(group, device).handle


# What torch.compiler.assume_constant_result does, less the seconds that it takes to import Dynamo.
_handle._dynamo_marked_constant = True  # type: ignore[attr-defined]


def linear_allreduce(
    input: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    *,
    group: dist.ProcessGroup | None = None,
) -> torch.Tensor:
    """Communicator.linear_allreduce. The first call for a group and a device sets one up."""
    if not isinstance(input, torch.Tensor):
        _refuse(group, TypeError(f"expected a tensor, not {type(input).__name__}"))
    if is_compiling():
        handle = _handle(dist.group.WORLD if group is None else group, input.device)
        return torch.ops.opbuilder.linear_allreduce(input, weight, bias, handle)
    return _communicator(group, input.device).linear_allreduce(input, weight, bias)
