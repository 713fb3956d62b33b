"""What would stop a JIT build before it reaches CMake."""

from __future__ import annotations

import errno
from collections.abc import Iterator

from .. import _installing, _settings, _tools
from .._errors import BuildError
from .._jit import building
from .._runtime import cache


def problems() -> Iterator[tuple[str, str]]:
    """Each with its fix, or ""."""
    root, fix = _settings.cache_root(), "set OPBUILDER_CACHE_DIR to another folder of your own"
    if part := cache.open_to_all(root):
        yield f"no code is loaded from {root}, since any user can write to {part}.", fix
    else:
        try:
            building.check_writable(root / "jit" / "any")
        except OSError as error:
            # With a read-only cache, a build goes to a temporary folder.
            if error.errno not in (errno.EACCES, errno.EROFS):
                yield f"{root} cannot be used for builds: {error}", fix
    try:
        _settings.cache_limit()
    except ValueError as error:
        yield str(error), ""
    try:
        _tools.find("ninja")
    except BuildError:
        yield "ninja was not found.", _installing.command("ninja")
