"""The step as calls of the operator, which fake tensors and tracers can follow."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from ._state import Group, State, has_master

_SWITCHES = ("decoupled_weight_decay", "maximize", "bias_correction", "stochastic_rounding")


def is_tracing() -> bool:
    """Whether a mode stands in for the operators. One that only watches them does not count."""
    if not (modes := _get_current_dispatch_mode_stack()):
        return False
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import ProxyTorchDispatchMode

    return any(isinstance(mode, FakeTensorMode | ProxyTorchDispatchMode) for mode in modes)


class Entry(NamedTuple):
    param: torch.Tensor
    state: State
    copy: torch.Tensor | None
    #: Among all of the optimizer's parameters, which decides its noise.
    position: int


def _runs(entries: list[Entry], options: Group) -> list[list[Entry]]:
    """One call takes parameters with the same kinds of tensor, and numbers them in a row."""
    runs: list[list[Entry]] = []
    last = None
    for index, entry in enumerate(entries):
        gap = entry.position - index if options["stochastic_rounding"] else 0
        kind = entry.param.device, has_master(options, entry.param), entry.copy is None, gap
        if kind != last:
            runs.append([])
        runs[-1].append(entry)
        last = kind
    return runs


def update(entries: list[Entry], options: Group, signals: dict[str, Any]) -> None:
    """For parameters of one group. The signals are the operator's tensors, or None."""
    lr, limit = options["lr"], options["max_grad_norm"]
    tensors = {name: torch.as_tensor(value) for name, value in signals.items() if value is not None}
    for run in _runs(entries, options):
        first = run[0]
        torch.ops.opbuilder.adam_(
            [entry.param for entry in run],
            [entry.param.grad for entry in run],
            _column(run, "exp_avg"),
            _column(run, "exp_avg_sq"),
            _column(run, "step"),
            _column(run, "max_exp_avg_sq") if options["amsgrad"] else [],
            _column(run, "master_param") if has_master(options, first.param) else [],
            [] if first.copy is None else [entry.copy for entry in run],
            beta1=float(options["betas"][0]),
            beta2=float(options["betas"][1]),
            eps=float(options["eps"]),
            weight_decay=float(options["weight_decay"]),
            max_grad_norm=None if limit is None else float(limit),
            first_index=first.position,
            **({"lr_tensor": lr} if isinstance(lr, torch.Tensor) else {"lr": float(lr)}),
            **{name: bool(options[name]) for name in _SWITCHES},
            **tensors,
        )


def _column(run: list[Entry], key: str) -> list[torch.Tensor]:
    return [entry.state[key] for entry in run]
