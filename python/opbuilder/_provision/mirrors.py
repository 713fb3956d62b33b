"""Where the user's conda configuration says that conda-forge is."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from .. import _installing

CHANNEL = "conda-forge"


def _files(prefix: str) -> list[Path]:
    """As conda and mamba read them, the weakest first."""
    home = Path.home()
    roots = [os.environ.get(name) for name in ("CONDA_ROOT", "MAMBA_ROOT_PREFIX")]
    if program := os.environ.get("CONDA_EXE"):
        roots.append(str(Path(program).parent.parent))
    if Path(prefix).parent.name == "envs":
        roots.insert(0, str(Path(prefix).parents[1]))
    configs = filter(None, [os.environ.get("XDG_CONFIG_HOME"), str(home / ".config")])
    folders: list[Any] = ["/etc/conda", "/var/lib/conda", "C:/ProgramData/conda", *roots]
    folders += [Path(config, tool) for config in configs for tool in ("conda", "mamba")]
    folders += [home / ".conda", home / ".mamba", home, prefix]
    names = ".condarc", "condarc", "condarc.d", ".mambarc", "mambarc", "mambarc.d"
    places = [Path(f, name) for f in folders if f and os.path.isabs(f) for name in names]
    places += [Path(path) for name in ("CONDARC", "MAMBARC") if (path := os.environ.get(name))]
    files = [file for place in places for file in (place, *sorted(place.glob("*.y*ml")))]
    return [path for path in files if os.path.isfile(path)]


def _read(path: Path) -> tuple[dict[str, Any], list[str]]:
    """Its settings, and those of them that no stronger file may change."""
    try:
        import yaml
    except ModuleNotFoundError:
        fix = _installing.command("pyyaml")
        raise ImportError(f"reading the mirrors in {path} needs PyYAML.\nFix: {fix}") from None
    try:
        text = os.path.expandvars(path.read_text("utf-8-sig"))
        return {**(yaml.safe_load(text) or {})}, re.findall(r"(?m)^(\w+):.*#!final", text)
    except (yaml.YAMLError, TypeError, ValueError) as error:
        # The error's own text quotes the file, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        reason = f"see its line {mark.line + 1}" if mark else "it is not a YAML mapping in UTF-8"
        raise ValueError(f"{path} is no conda configuration: {reason}") from None


def _merge(weak: Any, strong: Any) -> Any:
    """As conda does: lists are joined, the stronger first, and tables are merged key by key."""
    if isinstance(weak, list) and isinstance(strong, list):
        return strong + weak
    if isinstance(weak, dict) and isinstance(strong, dict):
        return weak | {key: _merge(weak.get(key), value) for key, value in strong.items()}
    return weak if strong is None else strong


def _variables() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in ("channels", "channel_alias", "ssl_verify"):
        for tool in ("CONDA", "MAMBA"):
            if value := os.environ.get(f"{tool}_{name.upper()}"):
                found[name] = re.split(r"\s*,\s*", value) if name == "channels" else value
    return found


def settings(prefix: str) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    final: set[str] = set()
    for found, fixed in [*map(_read, _files(prefix)), (_variables(), [])]:
        merged = _merge(merged, {key: found[key] for key in found if key not in final})
        final.update(fixed)
    return merged


def _entry(table: object, key: str) -> Any:
    return table.get(key) if isinstance(table, dict) else None


def channels(config: dict[str, Any]) -> list[str]:
    """The addresses to try in turn, or the channel's name if none is configured."""
    for table in ("mirrored_channels", "custom_multichannels"):
        if urls := _entry(config.get(table), CHANNEL):
            return [str(url) for url in (urls if isinstance(urls, list) else [urls])]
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
