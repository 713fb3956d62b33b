"""The optimizer that all four classes are, under different arguments."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch

from . import _checkpoint, _plain, _shards
from ._kernels import KERNELS
from ._state import Copies, Group, State, check_group, completed

Params = Iterable[torch.Tensor] | Iterable[dict[str, Any]] | Iterable[tuple[str, torch.Tensor]]

_TORCH = importlib.import_module("torch.optim.optimizer")

# Every group has every key of torch's Adam, so that torch can load its checkpoint.
COMMON_DEFAULTS = {
    "maximize": False,
    "foreach": None,
    "capturable": False,
    "differentiable": False,
    "fused": None,
    "bias_correction": True,
    _checkpoint.FORMAT_KEY: _checkpoint.FORMAT,
}


def _is_observed(optimizer: torch.optim.Optimizer) -> bool:
    try:
        return bool(
            optimizer._optimizer_step_pre_hooks
            or optimizer._optimizer_step_post_hooks
            or _TORCH._global_optimizer_pre_hooks
            or _TORCH._global_optimizer_post_hooks
            or torch.autograd._profiler_enabled()
        )
    except AttributeError:  # A torch that keeps them elsewhere.
        return True


class BaseAdam(torch.optim.Optimizer):  # type: ignore[misc]
    # GradScaler then leaves unscaling and skipping to step(), and does not wait for the GPU.
    _step_supports_amp_scaling = True

    #: The norm of the last step's gradients before they were clipped, if they were.
    grad_norm: torch.Tensor | None = None

    def __init__(self, params: Params, **defaults: Any) -> None:
        defaults = COMMON_DEFAULTS | defaults
        check_group(defaults)
        super().__init__(params, defaults)

    @staticmethod
    def profile_hook_step(func: Callable[..., Any]) -> Callable[..., Any]:
        """Torch's wrapper takes as long as launching the kernels, so it runs only if it must."""
        observed = torch.optim.Optimizer.profile_hook_step(func)

        @functools.wraps(func)
        def step(self: BaseAdam, *args: Any, **kwargs: Any) -> Any:
            return (observed if _is_observed(self) else func)(self, *args, **kwargs)

        return step

    def add_param_group(self, param_group: Group) -> None:
        if isinstance(param_group, dict):
            check_group(self.defaults | param_group)
        super().add_param_group(param_group)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Torch's would cast the state to each parameter's dtype, so it gets only the groups."""
        states: dict[torch.Tensor, State] = {}

        def read(_: object, checkpoint: dict[str, Any]) -> dict[str, Any]:
            groups, found = _checkpoint.read(checkpoint, self.param_groups)
            states.update(found)
            return {"state": {}, "param_groups": groups}

        # As the innermost hooks, so that the user's own see what they would with torch's Adam.
        with (
            self.register_load_state_dict_pre_hook(read),
            self.register_load_state_dict_post_hook(lambda _: self.state.update(states), True),
        ):
            super().load_state_dict(state_dict)

    def step(
        self,
        closure: Callable[[], Any] | None = None,
        *,
        copy_to: Mapping[torch.Tensor, torch.Tensor] | None = None,
    ) -> Any:
        """Updates each parameter that has a gradient, and returns what `closure` does.

        `copy_to` maps parameters to 16-bit tensors, which get their new values in the same pass.
        """
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        copies = self._checked_copies(copy_to) if copy_to else {}
        scale, found_inf = getattr(self, "grad_scale", None), getattr(self, "found_inf", None)
        kernels, groups = KERNELS.module, list(self.param_groups)
        try:
            norm = kernels.step(groups, self.state, copies, scale, found_inf, None, False)
        except KeyError:  # A group that torch's optimizer made lacks our options.
            norm = False
        if norm is False:
            norm = self._prepare_and_step(copies, scale, found_inf)
        self.grad_norm = norm
        return loss

    def _checked_copies(self, copy_to: Mapping[torch.Tensor, torch.Tensor]) -> Copies:
        ours = {id(param) for group in self.param_groups for param in group["params"]}
        for param, copy in copy_to.items():
            if id(param) not in ours or not isinstance(copy, torch.Tensor):
                raise ValueError("copy_to must map this optimizer's parameters to tensors")
        return dict(copy_to)

    def _with_gradients(self) -> Iterator[tuple[torch.Tensor, Group]]:
        return ((p, g) for g in self.param_groups for p in g["params"] if p.grad is not None)

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def _prepare_and_step(self, copies: Copies, scale: Any, found_inf: Any) -> Any:
        """For a step that must make state first, or has parameters that no kernel takes."""
        kernels = KERNELS.module
        before = {param: self.state.get(param) for param, _ in self._with_gradients()}
        plain, shards, norm = [], [], None
        try:
            for group in self.param_groups:
                group.update(self.defaults | group)
                check_group(group)
            for param, group in self._with_gradients():
                if param.grad.layout != torch.strided:
                    raise RuntimeError("Adam does not support sparse gradients")
                if param.is_cuda and torch.version.cuda:
                    KERNELS.require_cuda("A parameter")
                state = self.state[param] = completed(self.state.get(param, {}), group, param)
                if kernels.has_kernel(param):
                    continue
                copy = copies.get(param)
                if _shards.is_shard(param, state, copy) and kernels.has_kernel(param.to_local()):
                    shards.append(param)
                else:
                    _plain.check(param, state, group, copy)
                    plain.append((param, group))
            if plain or shards:
                grads = (p.grad for p, g in self._with_gradients() if g["max_grad_norm"])
                norm = _plain.norm(grads, scale)
            local = _shards.localised(self.param_groups, self.state, copies, shards)
            norm = kernels.step(*local, scale, found_inf, norm, True)
            if norm is False:
                raise TypeError("Adam's state holds a moment or master weight that is no tensor")
        except Exception:
            for param, state in before.items():
                if state is None:
                    self.state.pop(param, None)
                else:
                    self.state[param] = state
            raise

        if plain and not found_inf:
            for param, group in plain:
                _plain.update(param, self.state[param], group, scale, norm)
                if param in copies:
                    copies[param].copy_(param)
        return norm
