"""The classes with the arguments of DeepSpeed's. Each also takes the extra keywords of Adam."""

from __future__ import annotations

from typing import Any

import torch

from ._base import BaseAdam, Params


def _extras(
    *,
    maximize: bool = False,
    capturable: bool = False,
    fused: bool | None = None,
    state_dtype: torch.dtype | None = None,
    master_weights: bool = False,
    stochastic_rounding: bool = False,
    max_grad_norm: float | None = None,
    shard_group: Any = None,
) -> dict[str, Any]:
    return locals()


class CPUAdam(BaseAdam):
    """deepspeed.ops.adam.DeepSpeedCPUAdam, for any layout, instruction set and device."""

    def __init__(
        self,
        model_params: Params,
        lr: float = 1e-3,
        bias_correction: bool = True,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        adamw_mode: bool = True,
        fp32_optimizer_states: bool = True,
        **keywords: Any,
    ) -> None:
        super().__init__(
            model_params,
            lr=lr,
            bias_correction=bias_correction,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            amsgrad=amsgrad,
            decoupled_weight_decay=adamw_mode,
            fp32_optimizer_states=fp32_optimizer_states,
            **_extras(**keywords),
        )


class FusedAdam(BaseAdam):
    """deepspeed.ops.adam.FusedAdam, which has the arguments of apex's."""

    def __init__(
        self,
        params: Params,
        lr: float | torch.Tensor = 1e-3,
        bias_correction: bool = True,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        adam_w_mode: bool = True,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
        set_grad_none: bool = True,
        **keywords: Any,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            bias_correction=bias_correction,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            amsgrad=amsgrad,
            decoupled_weight_decay=adam_w_mode,
            **_extras(**keywords),
        )
        self.set_grad_none = set_grad_none

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "set_grad_none": self.set_grad_none}

    def zero_grad(self, set_to_none: bool | None = None) -> None:
        super().zero_grad(self.set_grad_none if set_to_none is None else set_to_none)
