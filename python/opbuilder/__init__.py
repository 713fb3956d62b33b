"""Build and load PyTorch extensions in the environment you have."""

import importlib
import os
from types import ModuleType

_HERE = os.path.dirname(os.path.abspath(__file__))
# A wheel holds the CMake package inside this one. A checkout holds it at its root.
_ROOT = (
    _HERE
    if os.path.isdir(os.path.join(_HERE, "cmake"))
    else os.path.dirname(os.path.dirname(_HERE))
)

from ._builder import Compatibility, OpBuilder  # noqa: E402
from ._errors import BuildError  # noqa: E402
from ._load import load, load_inline, load_project  # noqa: E402
from ._rescue.activation import activate  # noqa: E402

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


def cmake_dir() -> str:
    """The folder that holds OpBuilderConfig.cmake, for -DOpBuilder_DIR."""
    return os.path.join(_ROOT, "cmake")


def __getattr__(name: str) -> ModuleType:
    # Only on demand, since they import torch.
    if name in ("comm", "optim", "setuptools"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
