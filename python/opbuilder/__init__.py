"""Build and load PyTorch extensions in the environment you have."""

import importlib
from types import ModuleType

from ._builder import Compatibility, OpBuilder
from ._errors import BuildError
from ._load import load, load_inline, load_project
from ._paths import cmake_dir
from ._run.activation import activate

__all__ = [
    "BuildError",
    "Compatibility",
    "OpBuilder",
    "activate",
    "cmake_dir",
    "load",
    "load_inline",
    "load_project",
]


def __getattr__(name: str) -> ModuleType:
    # Only on demand, since they import torch.
    if name in ("comm", "optim", "setuptools"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
