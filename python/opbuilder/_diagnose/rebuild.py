"""The command that gives a binary's package a build for this environment."""

from __future__ import annotations

import json
import re
import shlex
import urllib.parse
from pathlib import Path

from .. import _addresses
from .._cmake import Record
from .subject import text_of

BY_HAND = "rebuild it in this environment"
FROM_SOURCE = "--force-reinstall --no-deps --no-cache-dir --no-build-isolation"


def _metadata_of(path: Path) -> Path | None:
    for site in path.parents:
        for info in site.glob("*.dist-info") if site.name.endswith("-packages") else ():
            if f"\n{path.relative_to(site)}," in "\n" + text_of(info / "RECORD"):
                return info
    return None


def _without_login(url: str) -> str:
    """pip stores none, but other installers may. The user of git@host is no secret."""
    address = _addresses.parse(url, "its origin")
    return url if address.login == ("git", "") else _addresses.hide_secrets(address.url)


def _origin(info: Path) -> str | None:
    """Its source, as pip takes it, if it came from no index. "" for a wheel, which has none."""
    try:
        origin = json.loads(text_of(info / "direct_url.json"))
        url = _without_login(origin["url"])
        if repository := origin.get("vcs_info"):
            url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    except (ValueError, KeyError, TypeError):
        return None
    if part := origin.get("subdirectory"):
        url += f"#subdirectory={part}"
    elif url.startswith("file://"):
        url = urllib.parse.unquote(url.removeprefix("file://"))
    return "" if url.endswith(".whl") else url


def command(path: Path, record: Record) -> tuple[str, bool]:
    """And whether it is a shell's command that compiles."""
    info = _metadata_of(path)
    if info is None:
        return BY_HAND, False
    pip, conda = record["_private"]["pip"], record["_private"]["conda"]
    name, _, version = info.stem.partition("-")
    name, version = name.replace("_", "-"), version.partition("+")[0]
    origin = _origin(info)
    if conda and text_of(info / "INSTALLER").strip() == "conda":
        return f"{conda} {shlex.quote(name)}", False
    if origin:
        return f"{pip} {FROM_SOURCE} {shlex.quote(origin)}", True

    pin = re.search(r"(?m)^Requires-Dist: torch *\(?== *([\d.]+)", text_of(info / "METADATA"))
    torch = (record["torch"] or {}).get("version", "").partition("+")[0]
    if pin and torch and pin[1] != torch:
        # Each of its releases is for one torch, and pip finds the right one.
        return f"{pip} {shlex.join([name, f'torch=={torch}'])}", False
    if pin or origin == "" or name == "torch":
        return f"install the {name} wheel that was built for this torch, CUDA and Python", False
    return f"{pip} {FROM_SOURCE} {shlex.join(['--no-binary', name, f'{name}=={version}'])}", True
