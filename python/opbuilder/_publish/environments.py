"""The environments of `--torch VERSION`, which uv makes in the cache."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from packaging.version import InvalidVersion, Version

from .. import _settings, _tools
from .._errors import BuildError
from .._progress import Progress
from .._runtime import cache, entries


def parse(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise ValueError(
            f"--torch {text!r} is no version, such as 2.11.0 or 2.11.0+cu126"
        ) from None


def _make(prefix: Path, base: str, version: Version, index: Sequence[str]) -> None:
    if version.local and not index:
        index = [f"--torch-backend={version.local}"]
    shutil.rmtree(prefix, ignore_errors=True)
    for words in (
        ["venv", "--no-project", "--python", base, str(prefix)],
        ["pip", "install", "--python", f"{prefix}/bin/python", *index, f"torch=={version}"],
    ):
        with Progress(f"torch {version}", False) as progress:
            progress.step = "installing it with uv"
            command = [_tools.find("uv"), "--quiet", "--color=never", *words]
            result = subprocess.run(command, capture_output=True, umask=0o022)
        if result.returncode:
            shutil.rmtree(prefix, ignore_errors=True)
            reason = " ".join(result.stderr.decode(errors="replace").split())[:600]
            fix = "check the version and the index, or name an environment with --python"
            raise BuildError(f"uv could not install torch {version}: {reason}\nFix: {fix}")


def with_torch(version: Version, index: Sequence[str]) -> str:
    """Its interpreter. `index` has the user's options on where packages come from."""
    root, base = _settings.cache_root(), os.path.realpath(sys.executable)
    key = hashlib.sha256(os.fsencode(repr([base, sys.version, index]))).hexdigest()[:16]
    prefix = cache.make_folder(root / "environments") / f"torch{version}-{key}"
    if part := cache.open_to_all(prefix.parent):
        fix = "set OPBUILDER_CACHE_DIR to a folder of your own"
        raise BuildError(f"any user can write to {part}.\nFix: {fix}")
    python, done = str(prefix / "bin" / "python"), prefix / "complete"
    with entries.locked(prefix, wait=True):
        if not done.exists():
            _make(prefix, base, version, index)
            done.touch()
        entries.keep_those_named(root, python)
    return python
