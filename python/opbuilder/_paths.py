"""Where the CMake package and the kernels' sources are."""

import os

PACKAGE = os.path.dirname(os.path.realpath(__file__))
# A wheel holds them inside this package. A checkout holds them at its root.
ROOT = (
    PACKAGE
    if os.path.isdir(os.path.join(PACKAGE, "cmake"))
    else os.path.dirname(os.path.dirname(PACKAGE))
)


def cmake_dir() -> str:
    """The folder that holds OpBuilderConfig.cmake, for -DOpBuilder_DIR."""
    return os.path.join(ROOT, "cmake")
