"""A step that must make state first, or has parameters that the kernels cannot take as they are."""

from __future__ import annotations

import itertools
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake

from . import _norm, _plain, _shards, _traced
from ._groups import check_options
from ._kernels import KERNELS
from ._state import Copies, Group, State, completed


@torch.no_grad()  # type: ignore[untyped-decorator]
def step(
    groups: list[Group],
    defaults: Group,
    states: dict[Any, State],
    copies: Copies,
    places: _shards.Places,
    scale: Any,
    found_inf: Any,
    norm: _norm.Norm,
) -> _norm.Norm:
    """Takes the arguments of the kernels' step, and returns the norm that clipping went by."""
    kernels, tracing = KERNELS.module, _traced.is_tracing()
    groups = [{**defaults, **group} for group in groups]
    pairs = [(param, group) for group in groups for param in group["params"]]
    stepped = [(param, group) for param, group in pairs if param.grad is not None]
    before = {param: states.get(param) for param, _ in stepped}
    plain, shards, traced = [], [], set()
    try:
        for group in groups:
            check_options(group)
        for param, group in stepped:
            if param.grad.layout != torch.strided:
                raise RuntimeError("Adam does not support sparse gradients")
            is_traced = tracing or is_fake(param)
            if param.is_cuda and torch.version.cuda and not is_traced:
                KERNELS.require_cuda("A parameter")
            state = states[param] = completed(states.get(param, {}), group, param)
            copy = copies.get(param)
            if _shards.is_shard(param, state, copy) and (
                is_traced or kernels.has_kernel(param.to_local())
            ):
                shards.append(param)
            elif hasattr(param, "placements") or not (is_traced or kernels.has_kernel(param)):
                _plain.check(param, state, group, copy)
                plain.append((param, group))
                continue
            if is_traced:
                traced.add(param)
        if norm is None and (plain or shards or traced):
            norm = _norm.of((p.grad for p, group in stepped if group["max_grad_norm"]), scale)
        local = _shards.localised(groups, states, copies, places, shards)
        if not tracing:
            norm = kernels.step(local[0], defaults, *local[1:], scale, found_inf, norm, True)
        if norm is False:
            raise TypeError("Adam's state holds a moment or master weight that is no tensor")
    except Exception:
        for param, old in before.items():
            if old is None:
                states.pop(param, None)
            else:
                states[param] = old
        raise

    if traced:
        local_groups, local_states, local_copies, _ = local
        signals = {"grad_scale": scale, "found_inf": found_inf, "grad_norm": norm}
        positions = itertools.count()
        for group, local_group in zip(groups, local_groups, strict=True):
            found = zip(group["params"], local_group["params"], positions, strict=False)
            entries = [
                _traced.Entry(part, local_states[part], local_copies.get(part), position)
                for param, part, position in found
                if param in traced
            ]
            _traced.update(entries, group, signals)
    if plain and not found_inf:
        for param, group in plain:
            _plain.update(param, states[param], group, scale, norm)
            if param in copies:
                copies[param].copy_(param)
    return norm
