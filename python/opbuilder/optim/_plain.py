"""The same step in torch's own operators, for tensor subclasses and devices that have no kernel."""

from __future__ import annotations

import torch

from ._state import MOMENTS, Group, State


def _real(tensor: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def wide(tensor: torch.Tensor) -> torch.Tensor:
    tensor = _real(tensor)
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def check(param: torch.Tensor, state: State, group: Group, copy: torch.Tensor | None) -> None:
    kind = f"a {type(param).__name__} on {param.device}"
    if group["stochastic_rounding"]:
        raise RuntimeError(f"stochastic_rounding needs a kernel, and there is none for {kind}")
    for key, tensor in {**state, "copy": copy}.items():
        fits = key not in (*MOMENTS, "master_param", "copy") or tensor is None
        if not fits and (tensor.shape, tensor.device) != (param.shape, param.device):
            raise RuntimeError(f"the {key} of {kind} differs from it in shape or device")


def update(
    param: torch.Tensor,
    state: State,
    group: Group,
    grad_scale: torch.Tensor | None,
    grad_norm: torch.Tensor | None,
) -> None:
    lr, decay = float(group["lr"]), float(group["weight_decay"])
    beta1, beta2 = map(float, group["betas"])
    factor = (-1.0 if group["maximize"] else 1.0) / (1 if grad_scale is None else float(grad_scale))
    if group["max_grad_norm"] is not None and grad_norm is not None:
        factor *= min(group["max_grad_norm"] / (float(grad_norm) + 1e-6), 1.0)
    step = float(state["step"].add_(1))
    first, second = (1 - beta1**step, 1 - beta2**step) if group["bias_correction"] else (1, 1)

    weight, grad = wide(param), wide(param.grad.resolve_conj()) * factor
    master = state.get("master_param") if group["master_weights"] else None
    if master is not None:
        weight = torch.where(master.to(param.dtype) == param, master, weight)
    if group["decoupled_weight_decay"]:
        weight = weight * (1 - lr * decay)
    elif decay:
        grad = grad + decay * weight
    mean = wide(state["exp_avg"]) * beta1 + grad * (1 - beta1)
    square = wide(state["exp_avg_sq"]) * beta2 + grad * (1 - beta2) * grad
    _real(state["exp_avg"]).copy_(mean)
    _real(state["exp_avg_sq"]).copy_(square)
    if group["amsgrad"]:
        # Not torch.maximum, which the DTensor of torch 2.5 lacks.
        largest = wide(state["max_exp_avg_sq"])
        square = torch.where(largest > square, largest, square)
        _real(state["max_exp_avg_sq"]).copy_(square)
    weight = weight - lr / first * mean / ((square / second).sqrt() + float(group["eps"]))
    _real(param).copy_(weight)
    if master is not None:
        master.copy_(weight)
