"""Gives a finished build for a request, from the cache if it can.

<entry>/manifests/<n>     what each kept build was made from
<entry>/builds/<digest>/  its installed files, never changed once they appear
<entry>/tree-*/           CMake's build tree, used by one build at a time
"""

from __future__ import annotations

import errno
import os
from pathlib import Path

from .. import _settings
from .._errors import BuildError
from .._runtime import cache
from . import manifest
from .manifest import Build
from .request import Request


def _refuse_if_open(*paths: Path) -> None:
    if part := cache.open_to_all(*paths):
        raise BuildError(
            f"OpBuilder does not load code through {part}, since any user can write to it.\n"
            "Fix: use a folder of your own, or run chmod o-w on that one"
        )


def _find(entry: Path, request: Request, can_choose_again: bool = True) -> Build | None:
    build = manifest.find(entry, request.variant, can_choose_again)
    if build:
        files = [Path(path) for path, _ in build.files]
        _refuse_if_open(entry.parents[1], entry, entry / "manifests", *files)
        cache.touch(entry)
    return build


def get(request: Request) -> Build:
    directory = request.build_directory
    root = Path(os.path.abspath(directory)) if directory else _settings.jit_root()
    entry = root / "jit" / request.key()
    jit = _settings.switch("OPBUILDER_JIT", True) if request.jit is None else request.jit
    if build := _find(entry, request, can_choose_again=jit and os.access(entry, os.W_OK)):
        return build
    _refuse_if_open(root, entry)
    if not jit:
        raise BuildError(
            f"{request.label} has no build that is current for these files and this environment, "
            "and JIT builds are switched off."
        )

    # A hit needs none of this.
    from .._runtime import entries
    from . import building

    limit = _settings.cache_limit()
    try:
        building.check_writable(entry)
    except OSError as error:
        if directory or error.errno not in (errno.EACCES, errno.EROFS):
            raise BuildError(
                f"{root} cannot be used for builds: {error}\n"
                "Fix: set OPBUILDER_CACHE_DIR or build_directory to a folder that you can write to"
            ) from error
        root = building.temporary_root(root)
        entry = cache.make_folder(root / "jit" / entry.name)

    build = building.build_once(request, entry, lambda: _find(entry, request))
    if directory:
        building.copy_compile_commands(entry, root)
    else:
        entries.prune(root, limit, keep=entry)
    return build
