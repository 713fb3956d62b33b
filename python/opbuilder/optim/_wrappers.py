"""Finds the wrappers that spread a model over ranks. None of them tells its optimizer."""

from __future__ import annotations

import gc
import sys
import traceback
from typing import Any

import torch

from ._state import Group


def _caller(package: str, name: str, attribute: str, optimizer: object) -> Any:
    for frame, _ in traceback.walk_stack(sys._getframe()):
        # Reading a frame's locals keeps them alive, so those of the user's are left alone.
        if frame.f_globals.get("__name__", "").startswith(package):
            found = frame.f_locals.get("self")
            names = [kind.__name__ for kind in type(found).__mro__]
            if name in names and getattr(found, attribute, None) is optimizer:
                return found
    return None


def zero_around(optimizer: object) -> Any:
    """The ZeroRedundancyOptimizer that is stepping it, or None."""
    return _caller("torch.distributed.optim.", "ZeroRedundancyOptimizer", "optim", optimizer)


def deepspeed_around(optimizer: object) -> Any:
    """The ZeRO optimizer of DeepSpeed's that is stepping it, or None."""
    return _caller("deepspeed.", "ZeROOptimizer", "optimizer", optimizer)


def deepspeed_norm(wrapper: Any, groups: list[Group], defaults: Group) -> torch.Tensor:
    """DeepSpeed shows each step one group or less, but has taken the norm of all beforehand."""
    # Some releases take a step of zeros before they have any.
    norm = getattr(wrapper, "_global_grad_norm", 0.0)
    clips_all = all((defaults | group)["max_grad_norm"] for group in groups)
    if norm is None or not clips_all or getattr(wrapper, "torch_autocast_gradscaler", None):
        raise RuntimeError(
            "Under DeepSpeed's ZeRO, max_grad_norm needs to be set for every group, with "
            "compute_grad_norm on and no float16 torch_autocast.\n"
            'Fix: pass max_grad_norm=None, and set "gradient_clipping" in DeepSpeed\'s config'
        )
    norm = torch.as_tensor(norm, dtype=torch.float64)
    if wrapper.clip_grad > 0:
        return norm * (wrapper.clip_grad / (norm + 1e-6)).clamp(max=1)
    return norm


def _instances(kind: type) -> list[Any]:
    # Not isinstance, which runs the code of proxies.
    return [found for found in gc.get_objects() if issubclass(type(found), kind)]


def flat_handles(params: list[torch.Tensor]) -> dict[torch.Tensor, tuple[Any, int]]:
    """For each parameter of the first FSDP, its handle, and where its shard starts."""
    flattened = [param for param in params if getattr(param, "_fsdp_flattened", False)]
    if not flattened:
        return {}
    from torch.distributed.fsdp._init_utils import FlatParamHandle

    found = {}
    for handle in _instances(FlatParamHandle):
        flat = handle.flat_param
        found[flat] = handle, handle.rank * flat.numel()
        for param, part in zip(flat._params or (), flat._shard_param_infos, strict=False):
            found[param] = handle, part.intra_param_start_idx or 0
    return {param: found[param] for param in flattened if param in found}


def are_replicas(params: list[torch.Tensor]) -> bool:
    """Whether they are just what DistributedDataParallel keeps equal. A part may be a shard."""
    ours, replicas = {param for param in params if param.requires_grad}, set()
    for model in _instances(torch.nn.parallel.DistributedDataParallel):
        # This leaves out those that it was told to ignore, such as each rank's own experts.
        reduced = {
            param for param in vars(model).get("_module_parameters", ()) if param.requires_grad
        }
        if reduced <= ours:
            replicas |= reduced
    return bool(ours) and ours == replicas
