"""Where the user's conda configuration says that conda-forge is."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

CHANNEL = "conda-forge"


def _files(prefix: str) -> list[Path]:
    """As conda and mamba read them, the weakest first."""
    home = Path.home()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    roots = [os.environ.get(name) for name in ("CONDA_ROOT", "MAMBA_ROOT_PREFIX")]
    if program := os.environ.get("CONDA_EXE"):
        roots.append(str(Path(program).parent.parent))
    folders = ["/etc/conda", *roots, config / "conda", home / ".conda", home, prefix]
    files = []
    for folder in map(Path, filter(None, folders)):
        files += [folder / ".condarc", folder / "condarc", *sorted(folder.glob("condarc.d/*.y*ml"))]
        files.append(folder / ".mambarc")
    files += [Path(path) for name in ("CONDARC", "MAMBARC") if (path := os.environ.get(name))]
    return [path for path in files if os.path.isfile(path)]


def settings(prefix: str) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for path in _files(prefix):
        try:
            import yaml
        except ModuleNotFoundError:
            fix = f"{sys.executable} -m pip install pyyaml"
            raise ImportError(f"reading the mirrors in {path} needs PyYAML.\nFix: {fix}") from None
        try:
            found = yaml.safe_load(os.path.expandvars(path.read_text("utf-8-sig"))) or {}
            merged.update(found)
        except (yaml.YAMLError, TypeError, ValueError) as error:
            reason = " ".join(str(error).split())
            raise ValueError(f"{path} is no conda configuration: {reason}") from None
    for name in ("channel_alias", "ssl_verify"):
        for tool in ("CONDA", "MAMBA"):
            if value := os.environ.get(f"{tool}_{name.upper()}"):
                merged[name] = value
    return merged


def _entry(table: object, key: str) -> Any:
    return table.get(key) if isinstance(table, dict) else None


def channels(config: dict[str, Any]) -> list[str]:
    """The addresses to try in turn, or the channel's name if none is configured."""
    if mirrored := _entry(config.get("mirrored_channels"), CHANNEL):
        return [str(url) for url in (mirrored if isinstance(mirrored, list) else [mirrored])]
    listed = config.get("channels")
    for url in listed if isinstance(listed, list) else []:
        if "://" in str(url) and str(url).rstrip("/").endswith(f"/{CHANNEL}"):
            return [str(url)]
    base = _entry(config.get("custom_channels"), CHANNEL) or config.get("channel_alias")
    return [f"{str(base).rstrip('/')}/{CHANNEL}" if base else CHANNEL]


def export_network_settings(config: dict[str, Any]) -> None:
    """As the variables that py-rattler reads, unless those are set."""
    for scheme in ("http", "https"):
        if proxy := _entry(config.get("proxy_servers"), scheme):
            os.environ.setdefault(f"{scheme}_proxy", str(proxy))
    bundle = os.path.expanduser(str(config.get("ssl_verify")))
    if os.path.isfile(bundle):
        os.environ.setdefault("SSL_CERT_FILE", bundle)
