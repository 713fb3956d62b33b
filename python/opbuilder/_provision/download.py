"""Installs conda packages into a new folder, with py-rattler."""

from __future__ import annotations

import asyncio
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rattler

from .._addresses import hide_secrets, parse
from .._errors import BuildError
from .._progress import Progress


def _reason(error: BaseException) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    text = ": ".join(re.sub(r"^\d+: ", "", line) for line in lines if line != "Caused by:")
    # An address may hold a password or a token.
    return hide_secrets(text)[:400]


class Source:
    """`folder` keeps what has been downloaded, for the next try."""

    def __init__(self, channels: Sequence[str], folder: Path) -> None:
        self.channels = [parse(url, "the mirror of conda-forge").whole for url in channels]
        self.folder = folder
        try:
            # Pixi's files, and those that all of rattler's tools share.
            self.config = rattler.Config.load_from_default_locations("pixi")
            self.client = rattler.Client.from_config(self.config, max_retries=2)
        except Exception as error:  # Its errors have no base class of their own.
            # The lines after the first quote the file, which may hold a password.
            reason = hide_secrets(str(error).strip().partition("\n")[0])
            raise ValueError(f"pixi's configuration cannot be read: {reason}") from None

    def solve(self, packages: Sequence[str]) -> list[Any]:
        machine = rattler.VirtualPackage.detect()
        reasons = []
        # Its copy of an index names the address, login and all, so that stays out of our cache.
        with (
            tempfile.TemporaryDirectory() as index,
            Progress("conda-forge", False) as progress,
        ):
            gateway = rattler.Gateway.from_config(self.config, Path(index), self.client)
            progress.step = "reading its index"
            for channel in self.channels:
                try:
                    solving = rattler.solve([channel], packages, gateway, virtual_packages=machine)
                    return list(asyncio.run(solving))
                except Exception as error:
                    reasons.append(f"  {hide_secrets(channel)}: {_reason(error)}")
        raise BuildError(
            "\n".join([f"{' '.join(packages)} could not be downloaded.", *reasons])
            + "\nFix: check the network, or name a mirror of conda-forge with --channel"
        )

    def install(self, records: list[Any], draft: Path, prefix: Path) -> None:
        """Into `draft`, whose files are made to work once it is renamed to `prefix`."""
        progress = Progress(prefix.name.rpartition("-")[0], False)
        installing = rattler.install(
            records,
            draft,
            cache_dir=self.folder / "packages",
            execute_link_scripts=False,
            show_progress=False,
            client=self.client,
            reporter=_Reporter(progress, sum(record.size or 0 for record in records)),
            alternative_target_prefix=prefix,
        )
        try:
            with progress:
                asyncio.run(installing)
        except Exception as error:
            raise BuildError(
                f"the download failed: {_reason(error)}\n"
                "Fix: check the network and the disk, and run this again. It keeps what it has"
            ) from None


class _Reporter(rattler.InstallerReporter):  # type: ignore[misc]
    def __init__(self, progress: Progress, size: int) -> None:
        self.progress, self.size = progress, size
        self.names: dict[int, str] = {}
        self.received: dict[int, int] = {}
        self.count = self.done = 0

    def on_transaction_start(self, total_operations: int) -> None:
        self.count = total_operations

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        self.names[operation] = package_name
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self.received[download_idx] = progress
        self.progress.step = f"{sum(self.received.values()) >> 20} of {self.size >> 20} MB"

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self.done += 1
        sys.stderr.write(f"  [{self.done}/{self.count}] {self.names.get(cache_entry, '')}\n")
