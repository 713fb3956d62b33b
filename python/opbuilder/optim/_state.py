"""What a parameter's state must hold."""

from __future__ import annotations

from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake

Group = dict[str, Any]
State = dict[str, Any]
Copies = dict[torch.Tensor, torch.Tensor]

HALVES = (torch.float16, torch.bfloat16)
FLOATS = (*HALVES, torch.float32, torch.float64)
MOMENTS = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")


def has_values(value: Any) -> bool:
    return not (isinstance(value, torch.Tensor) and (value.is_meta or is_fake(value)))


def number(name: str, value: Any) -> float:
    if isinstance(value, torch.Tensor) and value.numel() == 1:
        return float(value.detach())
    if isinstance(value, torch.Tensor) or not hasattr(value, "__float__"):
        raise ValueError(f"{name} must be one number, but is {value!r}")
    return float(value)


def moment_dtype(group: Group, param: torch.Tensor) -> torch.dtype:
    if param.is_complex():
        return torch.promote_types(param.dtype, torch.complex64)
    if group["state_dtype"] is not None:
        return group["state_dtype"]
    widen = param.dtype in HALVES and group.get("fp32_optimizer_states", True)
    return torch.float32 if widen else param.dtype


def has_master(group: Group, param: torch.Tensor) -> bool:
    return bool(group["master_weights"]) and param.dtype in HALVES


def needed_keys(group: Group, param: torch.Tensor) -> set[str]:
    keys = {"step", "exp_avg", "exp_avg_sq"}
    if group["amsgrad"]:
        keys.add("max_exp_avg_sq")
    if has_master(group, param):
        keys.add("master_param")
    return keys


def _step_device(param: torch.Tensor) -> torch.device:
    """Beside the kernel, so that a step can be skipped or replayed without the host."""
    return param.device if param.is_cuda and torch.version.cuda else torch.device("cpu")


def step_tensor(step: Any, param: torch.Tensor) -> torch.Tensor:
    device = _step_device(param)
    if not has_values(step):
        step = 0
    # A fake tensor keeps a value that it is given this way, but a GPU would wait for the copy.
    if device.type == "cpu":
        return torch.tensor(number("step", step), dtype=torch.float32, device=device)
    return torch.full((), number("step", step), dtype=torch.float32, device=device)


def completed(state: State, group: Group, param: torch.Tensor) -> State:
    """The state with all that the group's options need, or itself if it has that."""
    step = state.get("step", 0)
    step_fits = (
        isinstance(step, torch.Tensor)
        and step.dtype == torch.float32
        and step.device == _step_device(param)
    )
    missing = needed_keys(group, param) - state.keys()
    if step_fits and not missing:
        return state
    if param.is_cuda and has_values(param) and torch.cuda.is_current_stream_capturing():
        raise RuntimeError(
            "Adam's state would be made inside a CUDA graph, and so reset on every replay. "
            "Take one step before the capture."
        )
    state = {**state, "step": step if step_fits else step_tensor(step, param)}
    for key in ("exp_avg", "exp_avg_sq"):
        if key in missing:
            state[key] = torch.zeros_like(param, dtype=moment_dtype(group, param))
    if "max_exp_avg_sq" in missing:
        state["max_exp_avg_sq"] = state["exp_avg_sq"].clone()
    if "master_param" in missing:
        state["master_param"] = param.detach().float()
    return state
