"""The OPBUILDER_* environment variables that Python itself reads."""

import os
import sys
from pathlib import Path

from ._shared import cache


def switch(name: str, default: bool) -> bool:
    """A boolean setting, spelt as for CMake."""
    value = os.environ.get(name, "").strip().upper()
    return value not in ("0", "OFF", "NO", "FALSE", "N") if value else default


def cache_root() -> Path:
    if chosen := os.environ.get("OPBUILDER_CACHE_DIR"):
        return Path(os.path.abspath(chosen))
    base = os.environ.get("XDG_CACHE_HOME", "")
    if sys.platform == "win32" and not os.path.isabs(base):
        base = os.environ.get("LOCALAPPDATA", "")
    return Path(base if os.path.isabs(base) else Path.home() / ".cache", "opbuilder")


def cache_limit() -> int:
    return cache.parse_size(os.environ.get("OPBUILDER_CACHE_SIZE") or cache.DEFAULT_LIMIT)
