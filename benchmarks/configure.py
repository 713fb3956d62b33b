"""Time a new build folder, beside find_package(Torch), and a build with nothing to do.

Run it with an interpreter for which torch's own CMake package works.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# The way that torch's documentation gives to locate its package.
LOCATE_TORCH = """
if(NOT CMAKE_PREFIX_PATH)
  execute_process(
    COMMAND "${Python3_EXECUTABLE}" -c "import torch; print(torch.utils.cmake_prefix_path)"
    OUTPUT_VARIABLE CMAKE_PREFIX_PATH OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
"""


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def write_peer(example: Path, folder: Path) -> Path:
    """The same sources, built through find_package(Torch)."""
    shutil.copytree(example, folder)
    sources = " ".join(p.name for p in example.iterdir() if p.suffix in (".cpp", ".cu"))
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.25)\nproject(peer CXX)\n{LOCATE_TORCH}"
        f"find_package(Torch REQUIRED)\nadd_library(peer MODULE {sources})\n"
        "target_link_libraries(peer PRIVATE ${TORCH_LIBRARIES})\n"
    )
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--example", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--cmake", default="cmake")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    os.environ.setdefault("TORCH_CUDA_ARCH_LIST", "9.0")
    import torch

    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        ours = ROOT / "examples" / args.example
        peer = write_peer(ours, work / "peer")

        def configure(source: Path, *options: str, generator: str = "Ninja") -> float:
            shutil.rmtree(work / "build", ignore_errors=True)
            found = f"-DOpBuilder_DIR={ROOT / 'cmake'}", f"-DPython3_EXECUTABLE={sys.executable}"
            folders = "-S", str(source), "-B", str(work / "build")
            return seconds(args.cmake, *folders, "-G", generator, *found, *options)

        cases = {
            "find_package(OpBuilder)": (ours, ()),
            "find_package(Torch), path given": (
                peer,
                (f"-DCMAKE_PREFIX_PATH={torch.utils.cmake_prefix_path}",),
            ),
            "find_package(Torch), path asked of torch": (peer, ()),
        }
        # The first round makes the environment a known one. The rest take turns.
        rounds = [
            {name: configure(source, *options) for name, (source, options) in cases.items()}
            for _ in range(args.runs + 1)
        ][1:]
        print(f"torch {torch.__version__}, examples/{args.example}, median of {args.runs}")
        for name in cases:
            print(f"{statistics.median(times[name] for times in rounds):6.2f} s  {name}")

        for generator in ("Ninja", "Unix Makefiles"):
            configure(ours, generator=generator)
            times = [seconds(args.cmake, "--build", work / "build") for _ in range(args.runs + 2)]
            print(f"{statistics.median(times[2:]):6.2f} s  nothing to do, {generator}")


if __name__ == "__main__":
    main()
