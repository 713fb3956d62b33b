"""A build backend: scikit-build-core's, for the torch that is installed.

It asks for a torch only where there is none, and its wheels say which one they fit. There is no
hook for a wheel's metadata alone, since that depends on what is built.
"""

from __future__ import annotations

import itertools
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build as _real
from scikit_build_core.build import (
    build_editable,
    build_sdist,
    get_requires_for_build_sdist,
    prepare_metadata_for_build_editable,
)

from . import _cmake
from ._errors import BuildError
from ._runtime import frontend
from ._runtime.foreign import hooks
from ._wheel import labels
from ._wheel.archive import Unpacked, unpack

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
]

Settings = dict[str, Any] | None


def _missing_torch() -> list[str]:
    try:
        return list(_cmake.run_script("requires", sys.executable)["_private"]["requires"])
    except BuildError as error:
        sys.exit(f"OpBuilder: {error}")


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    return [*_real.get_requires_for_build_wheel(config_settings), *_missing_torch()]


def get_requires_for_build_editable(config_settings: Settings = None) -> list[str]:
    return [*_real.get_requires_for_build_editable(config_settings), *_missing_torch()]


def _label(wheel: Unpacked, fits: list[labels.Fit]) -> None:
    labels.require(wheel, [fits])
    is_pip = "PIP_BUILD_TRACKER" in os.environ
    if (is_pip or "UV" in os.environ) and Path("PKG-INFO").exists():
        # They refuse a source package whose wheel has another version.
        labels.add_to_name(wheel, fits)
    else:
        labels.add_to_version(wheel, fits)
    if is_pip and any("install" in p.words for p in itertools.islice(frontend.ancestors(), 1)):
        # Pip keeps the file for every environment, where it would bring this torch along. It
        # installs a new wheel whatever its platform, but passes over such a one in its cache.
        wheel.name_parts[-1] = "this_environment"


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    if hooks.REQUIREMENTS in os.environ:
        # `opbuilder install` hands it to pip, and labels the wheels that leave.
        return str(_real.build_wheel(wheel_directory, config_settings))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, _real.build_wheel(folder, config_settings))
        wheel = unpack(file, Path(folder, "unpacked"))
        if fits := [*labels.loaders(wheel).values()]:
            _label(wheel, fits)
        os.makedirs(wheel_directory, exist_ok=True)
        return wheel.pack(Path(wheel_directory)).name
