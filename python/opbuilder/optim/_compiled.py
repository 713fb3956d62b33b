"""The step in a form that torch.compile follows whole, down to the operator."""

from __future__ import annotations

import weakref
from typing import Any

import torch

from . import _traced
from ._groups import check_options
from ._kernels import KERNELS
from ._state import Copies, Group, State, completed

# With an earlier one, the step runs outside the graph.
IS_SUPPORTED = torch.__version__ >= "2.7"


# Options but the rate are constants of a graph, and torch gives up after a few graphs.
MOST_SETTINGS = 2

_settings: weakref.WeakKeyDictionary[Any, tuple[set[str], set[str]]] = weakref.WeakKeyDictionary()


def count_settings(optimizer: Any, groups: list[Group]) -> tuple[int, int]:
    """How many learning rates it has been compiled with, and how many of the other numbers."""
    rates, others = _settings.setdefault(optimizer, (set(), set()))
    rates.add(repr([group["lr"] for group in groups if not torch.is_tensor(group["lr"])]))
    others.add(repr(_constants(groups)))
    return len(rates), len(others)


def _constants(groups: list[Group]) -> list[Any]:
    return [
        value
        for group in groups
        for value in (*group["betas"], group["eps"], group["weight_decay"], group["max_grad_norm"])
    ]


def filled(group: Group, defaults: Group) -> Group:
    """Key by key, since Dynamo cannot always unpack a subclass of dict."""
    return {key: group[key] if key in group else defaults[key] for key in ("params", *defaults)}


def with_any_rate(group: Group) -> Group:
    """As a product with a tensor, a number may change with no new compile."""
    if isinstance(group["lr"], torch.Tensor):
        return group
    return {**group, "lr": torch.ones((), dtype=torch.float64, device="cpu") * group["lr"]}


def prepare(groups: list[Group], states: dict[Any, State], stepped: tuple[bool, ...]) -> bool:
    """Runs while torch compiles. Makes the state, and says whether the operator can do it all."""
    everyone = ((param, group) for group in groups for param in group["params"])
    pairs = [pair for pair, is_stepped in zip(everyone, stepped, strict=True) if is_stepped]
    if not all(KERNELS.module.has_kernel(param) for param, _ in pairs):
        return False
    if any(map(torch.is_tensor, _constants(groups))):
        return False
    # A graph would update those that share memory side by side, and not in turn.
    storages = [param.untyped_storage().data_ptr() for param, _ in pairs if param.numel()]
    if len(set(storages)) < len(storages) or len({param.device for param, _ in pairs}) > 1:
        return False
    try:
        for group in groups:
            check_options(group)
    except ValueError:
        # The plain step says the same, without a report of torch's around it.
        return False
    with torch.no_grad():
        for param, group in pairs:
            states[param] = completed(states.get(param, {}), group, param)
    return True


def step(
    groups: list[Group], states: dict[Any, State], copies: Copies, scale: Any, found_inf: Any
) -> torch.Tensor | None:
    """Returns the norm that clipping went by."""
    clipping = [group for group in groups if group["max_grad_norm"] is not None]
    grads = [p.grad for group in clipping for p in group["params"] if p.grad is not None]
    with torch.no_grad():
        norm = torch.ops.opbuilder._grad_norm(grads, scale) if grads else None
        signals, first = {"grad_scale": scale, "found_inf": found_inf, "grad_norm": norm}, 0
        for group in groups:
            entries = [
                _traced.Entry(param, states[param], copies.get(param), first + index)
                for index, param in enumerate(group["params"])
                if param.grad is not None
            ]
            _traced.update(entries, group, signals)
            first += len(group["params"])
    return norm
