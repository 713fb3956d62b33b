"""Time `opbuilder doctor` beside one `import torch`, and the search among 200 peer environments.

Run it with an interpreter that has torch, with the opbuilder package on its path.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DOCTOR = [sys.executable, "-m", "opbuilder", "doctor"]


def seconds(command: list[str], **variables: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)
    return time.perf_counter() - start


def make_peers(folder: Path, model: Path | None) -> None:
    """Each has hard links to the programs of `model`, and symbolic links to all else."""
    for number in range(200):
        peer = folder / f"peer{number}"
        (peer / "bin").mkdir(parents=True)
        for entry in model.iterdir() if model else ():
            if entry.name != "bin":
                (peer / entry.name).symlink_to(entry)
        for entry in model.glob("bin/*") if model else ():
            if entry.is_file():
                os.link(entry.resolve(), peer / "bin" / entry.name)
        (peer / "conda-meta").mkdir(exist_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="a conda environment that each peer is to copy")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.peer.parent.parent if args.peer else None) as work:
        make_peers(Path(work), args.peer and args.peer.resolve())
        seconds(DOCTOR)
        print(f"{seconds(DOCTOR, CONDA_ENVS_PATH=work):5.2f} s  doctor, 200 peers that are new")
        cases = {
            "doctor, 200 peers that are known": (DOCTOR, {"CONDA_ENVS_PATH": work}),
            "doctor": (DOCTOR, {}),
            "import torch": ([sys.executable, "-c", "import torch"], {}),
        }
        for name, (command, variables) in cases.items():
            times = [seconds(command, **variables) for _ in range(args.runs)]
            print(f"{statistics.median(times):5.2f} s  {name}")


if __name__ == "__main__":
    main()
