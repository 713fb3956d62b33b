"""The command that gives a binary's package a build for this environment."""

from __future__ import annotations

import re
import shlex
import urllib.parse
from importlib import metadata
from pathlib import Path
from typing import Any

from .. import _addresses
from .._cmake import Record
from .installed import Package
from .subject import text_of

BY_HAND = "rebuild it in this environment"
FROM_SOURCE = "--force-reinstall --no-deps --no-cache-dir --no-build-isolation"


def _package_of(path: Path) -> tuple[Package, str] | None:
    """And its name as its folder spells it."""
    for site in path.parents:
        for info in site.glob("*.dist-info") if site.name.endswith("-packages") else ():
            if f"\n{path.relative_to(site)}," in "\n" + text_of(info / "RECORD"):
                return Package(metadata.PathDistribution(info), ()), info.stem
    return None


def _without_login(url: str) -> str:
    """pip stores none, but other installers may. The user of git@host is no secret."""
    address = _addresses.parse(url, "its origin")
    return url if address.login == ("git", "") else _addresses.hide_secrets(address.url)


def origin(direct_url: dict[str, Any]) -> str | None:
    """Its source, as pip takes it, if it came from no index. "" for a wheel, which has none."""
    try:
        url = _without_login(direct_url["url"])
        if repository := direct_url.get("vcs_info"):
            url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    except (ValueError, KeyError, TypeError):
        return None
    if part := direct_url.get("subdirectory"):
        url += f"#subdirectory={part}"
    elif url.startswith("file://"):
        url = urllib.parse.unquote(url.removeprefix("file://"))
    return "" if url.endswith(".whl") else url


def pinned_torch(package: Package) -> str:
    """The torch that it requires, if each of its releases is for one."""
    text = package.distribution.read_text("METADATA") or ""
    pin = re.search(r"(?m)^Requires-Dist: torch *\(?== *([\d.]+)", text)
    return pin[1] if pin else ""


def is_condas(package: Package) -> bool:
    return (package.distribution.read_text("INSTALLER") or "").strip() == "conda"


def command(path: Path, record: Record) -> tuple[str, bool]:
    """And whether it is a shell's command that compiles."""
    if not (found := _package_of(path)):
        return BY_HAND, False
    package, (name, _, version) = found[0], found[1].partition("-")
    pip, conda = record["_private"]["pip"], record["_private"]["conda"]
    name, version = name.replace("_", "-"), version.partition("+")[0]
    source, pin = origin(package.origin), pinned_torch(package)
    if conda and is_condas(package):
        return f"{conda} {shlex.quote(name)}", False
    if source:
        return f"{pip} {FROM_SOURCE} {shlex.quote(source)}", True

    torch = (record["torch"] or {}).get("version", "").partition("+")[0]
    if pin and torch and pin != torch:
        # Pip finds the right release.
        return f"{pip} {shlex.join([name, f'torch=={torch}'])}", False
    if pin or source == "" or name == "torch":
        return f"install the {name} wheel that was built for this torch, CUDA and Python", False
    return f"{pip} {FROM_SOURCE} {shlex.join(['--no-binary', name, f'{name}=={version}'])}", True
