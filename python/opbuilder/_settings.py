"""The OPBUILDER_* environment variables that Python itself reads."""

import os
import sys
import warnings
from pathlib import Path

from ._runtime import cache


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


def jit_root() -> Path:
    """Where JIT builds go."""
    if chosen := os.environ.get("TORCH_EXTENSIONS_DIR"):
        root = Path(os.path.abspath(chosen), "opbuilder")
        if not (part := cache.open_to_all(root)):
            return root
        message = f"TORCH_EXTENSIONS_DIR is not used, since any user can write to {part}"
        warnings.warn(message, stacklevel=1)
    return cache_root()


def cache_limit() -> int:
    return cache.parse_size(os.environ.get("OPBUILDER_CACHE_SIZE") or cache.DEFAULT_LIMIT)
