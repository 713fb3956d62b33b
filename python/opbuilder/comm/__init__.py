"""Collectives for the ranks of a host, on CPUs and NVIDIA GPUs. They are built on first use.

Importing this registers the torch.distributed backend "opbuilder".
"""

from typing import TYPE_CHECKING, Any

from . import _backend
from ._communicator import Communicator
from ._default import linear_allreduce
from ._kernels import load_ops

if TYPE_CHECKING:
    from ._rowwise import RowwiseParallel as RowwiseParallel

__all__ = ["Communicator", "linear_allreduce", "load_ops"]

_backend.register()


def __getattr__(name: str) -> Any:
    # DTensor takes a second to import, and older torches lack it.
    if name != "RowwiseParallel":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._rowwise import RowwiseParallel

    return RowwiseParallel
