"""The step as calls of the operator, which fake tensors and tracers can follow."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from ._state import Group, State, needed_keys

_SWITCHES = ("decoupled_weight_decay", "maximize", "bias_correction", "stochastic_rounding")


def is_tracing() -> bool:
    """Whether a mode stands in for the operators. One that only watches them does not count."""
    if not (modes := _get_current_dispatch_mode_stack()):
        return False
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import ProxyTorchDispatchMode

    return any(isinstance(mode, FakeTensorMode | ProxyTorchDispatchMode) for mode in modes)


def update(
    param: torch.Tensor,
    state: State,
    options: Group,
    copy: torch.Tensor | None,
    position: int,
    **signals: Any,
) -> None:
    needed = needed_keys(options, param)
    keys = ("exp_avg", "exp_avg_sq", "step", "max_exp_avg_sq", "master_param")
    lr, limit = options["lr"], options["max_grad_norm"]
    torch.ops.opbuilder.adam_(
        [param],
        [param.grad],
        *([state[key]] if key in needed else [] for key in keys),
        [] if copy is None else [copy],
        **({"lr_tensor": lr} if isinstance(lr, torch.Tensor) else {"lr": float(lr)}),
        beta1=float(options["betas"][0]),
        beta2=float(options["betas"][1]),
        eps=float(options["eps"]),
        weight_decay=float(options["weight_decay"]),
        max_grad_norm=None if limit is None else float(limit),
        first_index=position,
        **{name: bool(options[name]) for name in _SWITCHES},
        **{name: torch.as_tensor(value) for name, value in signals.items() if value is not None},
    )
