"""All-reduce for tensor-parallel inference, on CPUs and NVIDIA GPUs. It is built on first use."""

from ._communicator import Communicator
from ._default import linear_allreduce
from ._kernels import load_ops

__all__ = ["Communicator", "linear_allreduce", "load_ops"]
