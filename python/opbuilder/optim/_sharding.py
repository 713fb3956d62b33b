"""How an optimizer's parameters are spread over ranks, for their norm and for their noise."""

from __future__ import annotations

import math
import weakref
from typing import Any

import torch
import torch.distributed as dist

from . import _agreement, _norm, _traced, _wrappers
from ._shards import Place, Places, mesh_shape
from ._state import Group, has_values


class Sharding:
    """It looks at the first step that needs it, and remembers."""

    def __init__(self, declared: Any, groups: list[Group]) -> None:
        is_group = dist.is_available() and isinstance(declared, dist.ProcessGroup)
        if not (is_group or declared is None or declared is False):
            raise TypeError(
                "shard_group must be a process group that this rank is in, False or None, "
                f"but is {declared!r}"
            )
        self.declared = declared
        #: All of the optimizer's, since DeepSpeed hides some of them from each step.
        self.groups = groups
        #: Whether it is settled that a step needs nothing from here.
        self.is_idle = False
        self._has_looked = self._is_known = False
        self._deepspeed: weakref.ref[Any] | None = None
        # Each process group, its device, and the parameters that are split over it. None is all.
        self._splits: dict[Any, tuple[torch.device, set[int] | None]] = {}
        self._places: Places = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> Sharding:
        return Sharding(self.declared, [])

    def __reduce__(self) -> tuple[Any, ...]:
        """A process group cannot be pickled."""
        return Sharding, (False if self.declared is False else None, [])

    def resolve(self, optimizer: Any, scale: Any) -> tuple[_norm.Norm, Places]:
        """The norm to clip by, unless it is this rank's own, and where each shard lies."""
        groups, defaults = optimizer.param_groups, optimizer.defaults
        clipping = [g for g in groups if g.get("max_grad_norm", defaults["max_grad_norm"])]
        noisy = any(g.get("stochastic_rounding", defaults["stochastic_rounding"]) for g in groups)
        if not (clipping or noisy):
            return None, {}
        if not self._has_looked:
            self._look(optimizer, [param for group in groups for param in group["params"]])
        norm = self._whole_norm(clipping, defaults, scale) if clipping else None
        self.is_idle = self._is_known and not (self._deepspeed or self._splits or self._places)
        return norm, self._places if noisy else {}

    def _look(self, optimizer: Any, params: list[torch.Tensor]) -> None:
        self._is_known = True
        if deepspeed := _wrappers.deepspeed_around(optimizer):
            self._deepspeed = weakref.ref(deepspeed)
        elif zero := _wrappers.zero_around(optimizer):
            # A rank may have been dealt none.
            params = [param for group in zero.param_groups for param in group["params"]]
            self._splits[zero.process_group] = params[0].device, None
            self._places = {param: Place(index, None) for index, param in enumerate(params)}
        elif handles := _wrappers.flat_handles(params):
            self._add_flat(handles)
        elif self.declared is None and (size := dist.get_world_size()) > 1:
            # A smaller mesh may hold just one stage of a pipeline.
            meshes = (mesh_shape(param) for param in params if hasattr(param, "placements"))
            spans_all = size in map(math.prod, meshes)
            self._is_known = spans_all or _wrappers.are_replicas(params)
        if self.declared is not None:
            device = params[0].device if params else torch.device("cpu")
            self._splits = {} if self.declared is False else {self.declared: (device, None)}
            self._is_known = True
        self._has_looked = True

    def _add_flat(self, handles: dict[torch.Tensor, tuple[Any, int]]) -> None:
        for param, (handle, first) in handles.items():
            # Tensor parallelism beneath it splits them further.
            if any(handle.flat_param._param_extensions):
                self._is_known = False
            if handle.uses_sharded_strategy:
                _, members = self._splits.setdefault(handle.process_group, (handle.device, set()))
                members.add(id(param))  # type: ignore[union-attr]
                self._places[param] = Place(None, (first, ()))

    def _whole_norm(self, clipping: list[Group], defaults: Group, scale: Any) -> _norm.Norm:
        if self._deepspeed:
            return _wrappers.deepspeed_norm(self._deepspeed(), self.groups, defaults)
        if self._is_known and not self._splits:
            return None
        params = [p for group in clipping for p in group["params"] if p.grad is not None]
        parts = []
        for group, (device, members) in self._splits.items():
            grads = [p.grad for p in params if members is None or id(p) in members]
            parts.append(_norm.over(group, device, grads, scale))
            params = [] if members is None else [p for p in params if id(p) not in members]
        norm = _norm.joined([*parts, _norm.of([param.grad for param in params], scale)])
        if not self._is_known and _can_be_read(norm):
            self._is_known = _agreement.confirm(0.0 if norm is None else float(norm))
        return norm


def _can_be_read(norm: _norm.Norm) -> bool:
    if norm is None:
        return True
    if not has_values(norm) or _traced.is_tracing():
        return False
    return not (norm.is_cuda and torch.cuda.is_current_stream_capturing())
