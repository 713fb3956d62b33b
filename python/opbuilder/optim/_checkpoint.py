"""Reads the checkpoints of these optimizers, of torch's Adam, and of DeepSpeed's and apex's."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import torch

from ._state import MOMENTS, Group, State, check_group, moment_dtype, step_tensor

# In every group, since the tools that reshard a checkpoint keep groups and drop other keys.
FORMAT_KEY = "opbuilder_format"
FORMAT = 1


def _read_group(saved: Group, current: Group, number: int) -> Group:
    version = saved.get(FORMAT_KEY, FORMAT)
    if version not in range(1, FORMAT + 1):
        raise ValueError(
            f"the checkpoint has format {version!r}, and this OpBuilder reads up to {FORMAT}.\n"
            "Fix: pip install --upgrade opbuilder"
        )
    if len(saved["params"]) != len(current["params"]):
        raise ValueError(
            f"group {number} has {len(current['params'])} parameters, "
            f"but {len(saved['params'])} in the checkpoint"
        )
    # What its writer did not know of stays as this optimizer was given it.
    group = {**current, **saved, FORMAT_KEY: FORMAT}
    group.pop("step", None)
    check_group(group)
    return group


def _shared_step(saved: Group, states: Mapping[Any, State]) -> Any:
    """apex counts in the group, and DeepSpeed's FusedAdam in whichever parameter came last."""
    if "step" not in saved:
        return None
    steps = [states.get(key, {}).get("step", 0) for key in saved["params"]]
    return max([saved["step"], *steps], key=float)


def _read_state(saved: State, group: Group, param: torch.Tensor, name: str) -> State:
    for key in ("step", "exp_avg", "exp_avg_sq"):
        if key not in saved:
            raise ValueError(f"the checkpoint has no {key} for {name}, so it is not Adam's")
    state = {**saved, "step": step_tensor(saved["step"], param)}
    if not 0 <= float(saved["step"]) < math.inf:
        raise ValueError(f"the checkpoint's step for {name} is {saved['step']}")

    dtypes = dict.fromkeys(MOMENTS, moment_dtype(group, param)) | {"master_param": torch.float32}
    for key, dtype in dtypes.items():
        if key not in saved:
            continue
        value = saved[key]
        if not isinstance(value, torch.Tensor) or value.shape != param.shape:
            found = tuple(value.shape) if isinstance(value, torch.Tensor) else type(value).__name__
            raise ValueError(
                f"{name} has the shape {tuple(param.shape)}, "
                f"but its {key} in the checkpoint has {found}"
            )
        if not (value.is_complex() if dtype.is_complex else value.is_floating_point()):
            raise ValueError(f"the checkpoint's {key} for {name} cannot be of type {value.dtype}")
        # Laid out like the parameter, and never shared with the checkpoint.
        state[key] = torch.empty_like(param, dtype=dtype).copy_(value)
    return state


def read(
    checkpoint: Mapping[str, Any], current_groups: list[Group]
) -> tuple[list[Group], dict[torch.Tensor, State]]:
    """The groups, still with the checkpoint's parameter keys, and the state. Changes nothing."""
    try:
        saved_groups, saved_states = checkpoint["param_groups"], checkpoint["state"]
        known = {key for saved in saved_groups for key in saved["params"]}
    except KeyError as error:
        raise ValueError(f"this is no optimizer's checkpoint: it lacks {error}") from None
    if len(saved_groups) != len(current_groups):
        raise ValueError(
            f"the optimizer has {len(current_groups)} parameter groups, "
            f"but the checkpoint has {len(saved_groups)}"
        )
    if stray := [key for key in saved_states if key not in known]:
        raise ValueError(
            f"the checkpoint has state for {stray[0]!r}, which is in none of its groups"
        )

    groups, states = [], {}
    for number, (saved, current) in enumerate(zip(saved_groups, current_groups, strict=True)):
        groups.append(_read_group(saved, current, number))
        step = _shared_step(saved, saved_states)
        for key, param in zip(saved["params"], current["params"], strict=True):
            if state := saved_states.get(key):
                state = state if step is None else {**state, "step": step}
                with torch.no_grad():
                    states[param] = _read_state(state, groups[-1], param, f"parameter {key!r}")
    return groups, states
