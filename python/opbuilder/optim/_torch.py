"""The classes with the arguments of torch's."""

from __future__ import annotations

from typing import Any

import torch

from ._base import BaseAdam, Params


class Adam(BaseAdam):
    """torch.optim.Adam, in one pass over memory.

    Every step is fused and can be captured. As in torch, `fused=True` also has it unscale for
    `GradScaler`. `foreach` and `capturable` change nothing.

    Args:
        state_dtype: The moments' type. By default the parameter's, but at least float32.
        master_weights: Keep a float32 form of each 16-bit parameter, and update that.
        stochastic_rounding: Round 16-bit weights and moments so that they are right on average.
        max_grad_norm: Clip as `clip_grad_norm_` would before the step, but leave `.grad` alone.
        shard_group: The process group whose ranks each hold a different part of the model, where
            no wrapper split it. False clips by this rank's own norm.
        bias_correction: Whether to make up for the moments' start at zero.
    """

    def __init__(
        self,
        params: Params,
        lr: float | torch.Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
        state_dtype: torch.dtype | None = None,
        master_weights: bool = False,
        stochastic_rounding: bool = False,
        max_grad_norm: float | None = None,
        shard_group: Any = None,
        bias_correction: bool = True,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            amsgrad=amsgrad,
            foreach=foreach,
            maximize=maximize,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=decoupled_weight_decay,
            state_dtype=state_dtype,
            master_weights=master_weights,
            stochastic_rounding=stochastic_rounding,
            max_grad_norm=max_grad_norm,
            shard_group=shard_group,
            bias_correction=bias_correction,
        )


class AdamW(Adam):
    """torch.optim.AdamW, in one pass over memory. It takes the keywords of `Adam`."""

    def __init__(
        self,
        params: Params,
        lr: float | torch.Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        **keywords: Any,
    ) -> None:
        if not keywords.setdefault("decoupled_weight_decay", True):
            raise ValueError("AdamW has decoupled_weight_decay=True: use Adam for the other kind")
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, **keywords)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # As in torch, the class decides, also over a checkpoint of Adam.
        for group in self.param_groups:
            if "decoupled_weight_decay" in group:
                group["decoupled_weight_decay"] = True
