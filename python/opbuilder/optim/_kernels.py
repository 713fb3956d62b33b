"""The module of kernels/adam."""

from .._kernels import Kernels

KERNELS = Kernels("adam", interface=3)


def load_ops() -> None:
    """Registers torch.ops.opbuilder.adam_, and builds it first if need be."""
    _ = KERNELS.module


def cpu_isa() -> str:
    """The instruction set that the CPU kernels use: scalar, avx2, avx512 or neon."""
    return str(KERNELS.module.cpu_isa())
