"""For callers who keep no communicator of their own."""

from __future__ import annotations

import weakref

import torch
import torch.distributed as dist

from ._communicator import Communicator, is_compiling, member_of

_made: weakref.WeakKeyDictionary[dist.ProcessGroup, dict[torch.device, Communicator]] = (
    weakref.WeakKeyDictionary()
)


def _communicator(group: dist.ProcessGroup | None, device: torch.device) -> Communicator:
    group = member_of(group)
    by_device = _made.setdefault(group, {})
    if device not in by_device:
        by_device[device] = Communicator(group, device)
    return by_device[device]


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
        raise TypeError(f"expected a tensor, not {type(input).__name__}")
    if is_compiling():
        handle = _handle(dist.group.WORLD if group is None else group, input.device)
        return torch.ops.opbuilder.linear_allreduce(input, weight, bias, handle)
    return _communicator(group, input.device).linear_allreduce(input, weight, bias)
