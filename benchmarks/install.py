"""Time `opbuilder wheel` beside `pip wheel`, for one architecture and with cold caches.

Give it source archives. It builds each with pip, then with OpBuilder, and then with OpBuilder
again without the cached wheel. Pip needs CUDA_HOME, and ninja on PATH.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]


class Cost(NamedTuple):
    seconds: float
    #: Of the largest process.
    gib: float


def measure(command: list[str | Path], log: Path, **variables: str) -> Cost:
    start = time.perf_counter()
    with log.open("w") as file:
        environment = {**os.environ, **variables}
        process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(log.read_text())
    cost = Cost(time.perf_counter() - start, usage.ru_maxrss / 2**20)
    print(f"  {log.stem}: {cost.seconds:.0f} s", file=sys.stderr, flush=True)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", nargs="+", type=Path)
    parser.add_argument("--python", default=sys.executable, help="the environment to build for")
    parser.add_argument("--arch", default="9.0")
    parser.add_argument("--jobs", default=str(os.cpu_count()))
    asked = parser.parse_args()
    os.environ["MAX_JOBS"] = asked.jobs
    pip = [asked.python, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"]
    ours = [sys.executable, "-m", "opbuilder", "wheel", "--python", asked.python]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peers = [
            measure(
                [*pip, "--no-cache-dir", archive, "-w", folder / "pip"],
                folder / f"{archive.name}, pip.log",
                FORCE_CUDA="1",
                TORCH_CUDA_ARCH_LIST=asked.arch,
            )
            for archive in asked.archives
        ]
        print(f"{'':32}{'pip':>17}{'opbuilder':>25}{'again':>17}")
        for archive, peer in zip(asked.archives, peers, strict=True):
            cache, costs = folder / f"cache of {archive.name}", []
            for turn in ("first", "again"):
                shutil.rmtree(cache / "wheels", ignore_errors=True)
                command = [*ours, "--arch", asked.arch, archive, "-w", folder / turn]
                log = folder / f"{archive.name}, {turn}.log"
                variables = {"OPBUILDER_CACHE_DIR": str(cache), "PYTHONPATH": str(ROOT / "python")}
                costs.append(measure(command, log, **variables))
            first, again = costs
            print(
                f"{archive.name:32}{peer.seconds:7.0f} s{peer.gib:4.1f} GiB"
                f"{first.seconds:7.0f} s{first.gib:4.1f} GiB{peer.seconds / first.seconds:7.1f}x"
                f"{again.seconds:7.0f} s{peer.seconds / again.seconds:7.1f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
