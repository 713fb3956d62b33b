"""Writes checkpoints, and reads those of these optimizers, of torch's Adam, DeepSpeed's and apex's.

Nothing is refused that torch's Adam would load and go on from.
"""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ._groups import OUR_KEYS, check_option, our_options
from ._state import MOMENTS, Group, State, has_values, moment_dtype, step_tensor

FORMAT_KEY = "opbuilder_format"
FORMAT = 1


def written_group(packed: Group, defaults: Group) -> Group:
    """Our options go in an attribute, as a module's versions do, so the keys are torch's.

    It is the group's, since the tools that reshard a checkpoint keep groups and drop the rest.
    """
    group: Any = OrderedDict(packed)
    group._metadata = our_options(packed, defaults) | {FORMAT_KEY: FORMAT}
    # A load writes to the optimizer's own.
    if isinstance(group.get("lr"), torch.Tensor):
        group["lr"] = group["lr"].detach().clone()
    return group  # type: ignore[no-any-return]


def _is_usable(name: str, value: Any) -> bool:
    try:
        check_option(name, value)
    except ValueError:
        return False
    return True


def _read_group(saved: Group, current: Group, defaults: Group, number: int) -> Group:
    saved = {**getattr(saved, "_metadata", {}), **saved}
    version = saved.pop(FORMAT_KEY, FORMAT)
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
    if _shares_a_step(saved):
        del saved["step"]
    saved["differentiable"] = False
    for key in OUR_KEYS & defaults.keys() & saved.keys():
        # Another optimizer may mean something else by the name, as with max_grad_norm=-1.
        if not _is_usable(key, saved[key]) or (key not in current and saved[key] == defaults[key]):
            del saved[key]
    # What its writer did not know of stays as this optimizer was given it.
    return {**current, **saved}


def _shares_a_step(saved: Group) -> bool:
    """apex counts in the group, and DeepSpeed's FusedAdam in whichever parameter came last."""
    # In a group of torch's, which has amsgrad, it is the user's own key.
    return "step" in saved and "amsgrad" not in saved


def _shared_step(saved: Group, states: Mapping[Any, State]) -> Any:
    steps = [states.get(key, {}).get("step", 0) for key in saved["params"]]
    return max([saved["step"], *steps], key=float)


def _misfit(saved: State, param: torch.Tensor, name: str) -> str | None:
    for key in ("step", "exp_avg", "exp_avg_sq"):
        if key not in saved:
            return f"the checkpoint has no {key} for {name}, so it is not Adam's"
    if has_values(saved["step"]) and not 0 <= float(saved["step"]) < math.inf:
        return f"the checkpoint's step for {name} is {saved['step']}"
    for key in (*MOMENTS, "master_param"):
        value = saved.get(key, param)
        if not isinstance(value, torch.Tensor) or value.shape != param.shape:
            found = tuple(value.shape) if isinstance(value, torch.Tensor) else type(value).__name__
            return (
                f"{name} has the shape {tuple(param.shape)}, "
                f"but its {key} in the checkpoint has {found}"
            )
    return None


def _read_state(saved: State, options: Group, param: torch.Tensor, name: str) -> State:
    ours = {}
    if torch.nn.parameter.is_lazy(param):
        pass  # It has no shape yet.
    elif not (misfit := _misfit(saved, param, name)):
        dtypes = dict.fromkeys(MOMENTS, moment_dtype(options, param))
        for key, dtype in (dtypes | {"master_param": torch.float32}).items():
            if key in saved:
                # Laid out like the parameter, and never shared with the checkpoint.
                ours[key] = torch.empty_like(param, dtype=dtype).copy_(saved[key])
        ours["step"] = step_tensor(saved["step"], param)
    elif param.requires_grad:
        raise ValueError(misfit)

    def moved(value: Any) -> Any:
        return tree_map_only(torch.Tensor, lambda x: x.to(param.device, copy=True), value)

    return {key: ours[key] if key in ours else moved(value) for key, value in saved.items()}


def read(
    checkpoint: Mapping[str, Any], current_groups: list[Group], defaults: Group
) -> tuple[list[Group], dict[Any, Any]]:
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

    groups, states = [], {}
    for number, (saved, current) in enumerate(zip(saved_groups, current_groups, strict=True)):
        groups.append(_read_group(saved, current, defaults, number))
        options = defaults | groups[-1]
        shared = {"step": _shared_step(saved, saved_states)} if _shares_a_step(saved) else {}
        for key, param in zip(saved["params"], current["params"], strict=True):
            if state := saved_states.get(key):
                with torch.no_grad():
                    name = f"parameter {key!r}"
                    states[param] = _read_state({**state, **shared}, options, param, name)
    # Last, since a step finds the parameters' fastest if nothing lies between them.
    return groups, states | {key: value for key, value in saved_states.items() if key not in known}


@torch.no_grad()  # type: ignore[untyped-decorator]
def keep_rates(before: list[Group], loaded: list[Group]) -> None:
    """A tensor lr takes the loaded value and stays, since a graph or its owner holds it."""
    taken: dict[int, Any] = {}
    for old, group in zip(before, loaded, strict=True):
        tensor, value, params = old.get("lr"), group["lr"], group["params"]
        if not _is_usable("lr", value):
            continue
        if isinstance(tensor, torch.Tensor):
            # Groups that shared one part ways if their rates do.
            if (
                id(tensor) in taken
                and has_values(value)
                and float(taken[id(tensor)]) != float(value)
            ):
                tensor = tensor.clone()
            taken.setdefault(id(tensor), value)
            group["lr"] = tensor.copy_(torch.as_tensor(value, dtype=tensor.dtype).reshape(()))
        elif isinstance(value, torch.Tensor) and params and params[0].is_cuda:
            group["lr"] = value.to(params[0].device)
