"""Backends pass to and from kernels/c10d inside a process group that serves no other end."""

from __future__ import annotations

from typing import Any

import torch
import torch.distributed as dist

CPU = torch.device("cpu")


def carrier(backend: Any = None) -> dist.ProcessGroup:
    group = dist.ProcessGroup(0, 1)
    if backend is not None:
        group._register_backend(CPU, dist.ProcessGroup.BackendType.CUSTOM, backend)
    return group


def backend_in(group: dist.ProcessGroup, device: torch.device = CPU) -> Any:
    backend = group._get_backend(device)
    # TORCH_DISTRIBUTED_DEBUG wraps it.
    return getattr(backend, "wrapped_pg", backend)
