"""Groups of parameters, and their options.

A group has the keys that torch's Adam would give it, since torch.distributed.checkpoint refuses a
checkpoint that lacks any key of the optimizer that loads it. Our own options are in the
optimizer's defaults, unless a group sets them.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping
from typing import Any

import torch

from ._state import FLOATS, Group, has_values, number

OUR_KEYS = {
    "bias_correction",
    "decoupled_weight_decay",
    "fp32_optimizer_states",
    "master_weights",
    "max_grad_norm",
    "state_dtype",
    "stochastic_rounding",
}.difference(inspect.signature(torch.optim.Adam).parameters)


class DefaultedGroup(dict[str, Any]):
    """A group in which our options can be read all the same."""

    def __init__(self, group: Group, defaults: Group) -> None:
        super().__init__(group)
        self.defaults = defaults

    def __missing__(self, key: str) -> Any:
        return self.defaults[key]

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key, self.defaults.get(key, default))


def our_options(group: Group, defaults: Group) -> Group:
    return {key: group.get(key, value) for key, value in defaults.items() if key in OUR_KEYS}


def check_option(name: str, value: Any) -> None:
    """Raises if no step can be taken with it. A schedule may end a little below zero."""
    if isinstance(value, torch.Tensor) and value.numel() == 1 and not has_values(value):
        return
    if name in ("lr", "weight_decay") and not math.isfinite(number(name, value)):
        raise ValueError(f"{name} must be finite, but is {value}")
    if name == "eps" and not 0 <= number(name, value) < math.inf:
        raise ValueError(f"eps must be finite and not negative, but is {value}")
    if name == "betas":
        if not hasattr(value, "__len__") or len(value) != 2:
            raise ValueError(f"betas must be two numbers, but is {value!r}")
        if not all(0 <= number("each of betas", beta) < 1 for beta in filter(has_values, value)):
            raise ValueError(f"betas must be in [0, 1), but are {value}")
    if name == "max_grad_norm" and value is not None and not number(name, value) > 0:
        raise ValueError(f"max_grad_norm must be positive, but is {value}")
    if name == "state_dtype" and value not in (None, *FLOATS):
        raise ValueError(f"state_dtype must be one of {FLOATS}, but is {value!r}")
    if name == "differentiable" and value:
        raise ValueError("differentiable=True is not supported: use torch's optimizer for that")


def check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        check_option(name, value)


def check_arguments(options: Mapping[str, Any]) -> None:
    """For what a caller gives, which is not yet a schedule's work."""
    check_options(options)
    for name in ("lr", "weight_decay"):
        if has_values(options[name]) and options[name] < 0:
            raise ValueError(f"{name} must not be negative, but is {options[name]}")
