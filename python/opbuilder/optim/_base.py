"""The optimizer that all four classes are, under different arguments."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch

from . import _checkpoint, _compiled, _prepared
from ._groups import DefaultedGroup, check_arguments, our_options
from ._kernels import KERNELS
from ._sharding import Sharding
from ._shards import Places
from ._state import Copies, Group

Params = Iterable[torch.Tensor] | Iterable[dict[str, Any]] | Iterable[tuple[str, torch.Tensor]]

_TORCH = importlib.import_module("torch.optim.optimizer")

# Every group has every key of torch's Adam, so that torch can load its checkpoint.
COMMON_DEFAULTS = {
    "maximize": False,
    "foreach": None,
    "capturable": False,
    "differentiable": False,
    "fused": None,
}

_NO_PLACES: Places = {}
_is_compiling = getattr(torch.compiler, "is_dynamo_compiling", None) or torch._utils.is_compiling
_is_distributed = getattr(torch.distributed, "is_initialized", bool)


def _is_observed(optimizer: torch.optim.Optimizer) -> bool:
    try:
        return bool(
            optimizer._optimizer_step_pre_hooks
            or optimizer._optimizer_step_post_hooks
            or _TORCH._global_optimizer_pre_hooks
            or _TORCH._global_optimizer_post_hooks
            or (not _is_compiling() and torch.autograd._profiler_enabled())
        )
    except AttributeError:  # A torch that keeps them elsewhere.
        return True


class BaseAdam(torch.optim.Optimizer):  # type: ignore[misc]
    def __init__(self, params: Params, shard_group: Any, **defaults: Any) -> None:
        defaults = COMMON_DEFAULTS | defaults
        check_arguments(defaults)
        # In a list, since torch.compile drops what is assigned to an optimizer's attributes.
        self._norm: list[torch.Tensor | None] = [None]
        self._sharding = Sharding(shard_group, [])
        given = params if isinstance(params, torch.Tensor | set) else list(params)
        super().__init__(given, defaults)
        # A dict of the caller's stays the group, as in torch.
        if self.param_groups[0] is not next(iter(given)):
            self.param_groups[0] = DefaultedGroup(self.param_groups[0], self.defaults)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        # For torch.compile, which treats that name as torch's own, and fails on a DefaultedGroup.
        if name == "param_groups":
            self._groups: list[Group] = value

    @property
    def grad_norm(self) -> torch.Tensor | None:
        """The norm of the last step's gradients before they were clipped, if they were."""
        return self._norm[0]

    @grad_norm.setter
    def grad_norm(self, norm: torch.Tensor | None) -> None:
        self._norm[0] = norm

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "grad_norm": self.grad_norm, "_sharding": self._sharding}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if not hasattr(self, "_norm"):
            self._norm = [self.__dict__.pop("grad_norm", None)]
        if not hasattr(self, "_sharding"):
            self._sharding = Sharding(None, [])
        self._sharding.groups = self._groups = self.param_groups
        self._offer_to_unscale(self.param_groups)

    def _offer_to_unscale(self, groups: list[Group]) -> None:
        """GradScaler then leaves it to step(), and Lightning refuses to clip: so only as in torch.

        Or for float16 gradients, which GradScaler cannot unscale.
        """
        fused = self.defaults["fused"]
        params = (param for group in groups for param in group["params"] if param.requires_grad)
        if fused or (fused is None and any(param.dtype == torch.float16 for param in params)):
            self._step_supports_amp_scaling = True

    @staticmethod
    def profile_hook_step(func: Callable[..., Any]) -> Callable[..., Any]:
        """Torch's wrapper takes as long as launching the kernels, so it runs only if it must."""
        observed = torch.optim.Optimizer.profile_hook_step(func)

        @functools.wraps(func)
        def step(self: BaseAdam, *args: Any, **kwargs: Any) -> Any:
            return (observed if _is_observed(self) else func)(self, *args, **kwargs)

        return step

    def add_param_group(self, param_group: Group) -> None:
        unset = set()
        if isinstance(param_group, dict):
            # One from another of our optimizers brings its options along.
            ours = our_options(param_group, self.defaults)
            check_arguments(self.defaults | ours | param_group)
            param_group.update({k: v for k, v in ours.items() if v != self.defaults[k]})
            unset = ours.keys() - param_group.keys()
        super().add_param_group(param_group)
        for key in unset:
            del param_group[key]
        self._sharding = Sharding(self._sharding.declared, self.param_groups)
        self._offer_to_unscale([param_group])

    def state_dict(self) -> dict[str, Any]:
        def write(_: object, checkpoint: dict[str, Any]) -> None:
            groups = checkpoint["param_groups"]
            groups[:] = [_checkpoint.written_group(group, self.defaults) for group in groups]

        with self.register_state_dict_post_hook(write, True):
            return super().state_dict()  # type: ignore[no-any-return]

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Torch's would cast the state to each parameter's dtype, so it gets only the groups."""
        before, states = [], {}

        def read(_: object, checkpoint: dict[str, Any]) -> dict[str, Any]:
            groups, found = _checkpoint.read(checkpoint, self.param_groups, self.defaults)
            before.extend(self.param_groups)
            states.update(found)
            return {"state": {}, "param_groups": groups}

        def finish(_: object) -> None:
            self.state.update(states)
            self.param_groups[:] = [DefaultedGroup(g, self.defaults) for g in self.param_groups]
            _checkpoint.keep_rates(before, self.param_groups)

        # As the innermost hooks, so that the user's own see what they would with torch's Adam.
        with (
            self.register_load_state_dict_pre_hook(read),
            self.register_load_state_dict_post_hook(finish, True),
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
        self._update(copy_to)
        return loss

    def _update(self, copy_to: Mapping[torch.Tensor, torch.Tensor] | None) -> None:
        if _is_compiling():
            if not (_compiled.IS_SUPPORTED and self._update_compiled(copy_to)):
                self._update_uncompiled(copy_to)
            return
        copies = self._checked_copies(copy_to) if copy_to else {}
        scale, found_inf = getattr(self, "grad_scale", None), getattr(self, "found_inf", None)
        whole, places = None, _NO_PLACES
        if not self._sharding.is_idle and _is_distributed():
            whole, places = self._sharding.resolve(self, scale)
        arguments = self.defaults, self.state, copies, places, scale, found_inf, whole
        norm = KERNELS.module.step(list(self.param_groups), *arguments, False)
        if norm is False:
            norm = _prepared.step(self.param_groups, *arguments)
        self._norm[0] = norm

    _update_uncompiled = torch._disable_dynamo(_update)

    def _update_compiled(self, copy_to: Mapping[torch.Tensor, torch.Tensor] | None) -> bool:
        """False, with nothing done, where the step must stay outside the graph."""
        groups = [_compiled.filled(group, self.defaults) for group in self._groups]
        needs_ranks = any(
            group["max_grad_norm"] or group["stochastic_rounding"] for group in groups
        )
        if needs_ranks and not self._sharding.is_idle and _is_distributed():
            return False
        stepped = tuple(param.grad is not None for group in groups for param in group["params"])
        is_possible, has_schedule = self._prepare_to_compile(stepped)
        if not is_possible:
            return False
        copies = self._checked_copies(copy_to) if copy_to else {}
        scale, found_inf = getattr(self, "grad_scale", None), getattr(self, "found_inf", None)
        groups = [_compiled.with_any_rate(group) for group in groups] if has_schedule else groups
        self._norm[0] = _compiled.step(groups, self.state, copies, scale, found_inf)
        return True

    def _prepare_to_compile(self, stepped: tuple[bool, ...]) -> tuple[bool, bool]:
        groups = [{**self.defaults, **group} for group in self.param_groups]
        rates, others = _compiled.count_settings(self, groups)
        is_possible = others <= _compiled.MOST_SETTINGS
        return is_possible and _compiled.prepare(groups, self.state, stepped), rates > 1

    # What torch.compiler.assume_constant_result does, with no import of Dynamo.
    _prepare_to_compile._dynamo_marked_constant = True  # type: ignore[attr-defined]

    def _checked_copies(self, copy_to: Mapping[torch.Tensor, torch.Tensor]) -> Copies:
        ours = {id(param) for group in self.param_groups for param in group["params"]}
        for param, copy in copy_to.items():
            if id(param) not in ours or not isinstance(copy, torch.Tensor):
                raise ValueError("copy_to must map this optimizer's parameters to tensors")
        return dict(copy_to)
