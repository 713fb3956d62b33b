"""Where the CMake package and the kernels' sources are."""

import os

_HERE = os.path.dirname(os.path.abspath(__file__))
# A wheel holds them inside this package. A checkout holds them at its root.
ROOT = (
    _HERE
    if os.path.isdir(os.path.join(_HERE, "cmake"))
    else os.path.dirname(os.path.dirname(_HERE))
)


def cmake_dir() -> str:
    """The folder that holds OpBuilderConfig.cmake, for -DOpBuilder_DIR."""
    return os.path.join(ROOT, "cmake")
