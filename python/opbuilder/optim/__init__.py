"""Adam in one pass over memory, on CPUs and NVIDIA GPUs. The kernels are built on first use."""

from ._deepspeed import CPUAdam, FusedAdam
from ._kernels import cpu_isa, load_ops
from ._torch import Adam, AdamW

__all__ = ["Adam", "AdamW", "CPUAdam", "FusedAdam", "cpu_isa", "load_ops"]
