"""Time opbuilder.load beside torch.utils.cpp_extension.load, both at -O3.

Each load runs in a new process, and is timed from just after `import torch`.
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

ROOT = Path(__file__).resolve().parents[1]

FUNCTION = """
at::Tensor scale(const at::Tensor& x) {
  TORCH_CHECK(x.dim() > 0, "expected a vector, not ", x.sizes());
  return x.mul(FACTOR);
}
"""
BINDING = 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("scale", &scale); }'
SOURCES = {
    "full": f"#include <torch/extension.h>\n{FUNCTION}{BINDING}",
    "pybind": "#include <ATen/core/Tensor.h>\n#include <torch/csrc/utils/pybind.h>\n"
    + FUNCTION
    + BINDING,
    "light": "#include <ATen/core/Tensor.h>\n#include <torch/library.h>\n"
    + FUNCTION
    + 'TORCH_LIBRARY(light, m) { m.def("scale", &scale); }',
}
LOAD = """
import sys, time, torch
package, name, source, factor = sys.argv[1:]
start = time.perf_counter()
load = __import__(package, fromlist=["load"]).load
imported = time.perf_counter()
module = load(name, [source], extra_cflags=["-O3"], is_python_module=name != "light")
end = time.perf_counter()
scale = torch.ops.light.scale if name == "light" else module.scale
assert scale(torch.ones(1)).item() == int(factor)
print(end - start, end - imported)
"""
TORCH = "torch.utils.cpp_extension"


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.env = {
            **os.environ,
            "OPBUILDER_CACHE_DIR": str(folder / "cache"),
            "TORCH_EXTENSIONS_DIR": str(folder / "torch"),
            "PYTHONPATH": str(ROOT / "python"),
            "PYTHONDONTWRITEBYTECODE": "",
        }

    def load(self, package: str, name: str, factor: int) -> tuple[float, float]:
        """Seconds with and without importing the package, after an edit if the factor is new."""
        source = self.folder / f"{name}.cpp"
        text = SOURCES[name].replace("FACTOR", str(factor))
        if not source.exists() or source.read_text() != text:
            source.write_text(text)
        command = [sys.executable, "-c", LOAD, package, name, str(source), str(factor)]
        result = subprocess.run(command, env=self.env, capture_output=True, text=True)
        if result.returncode:
            sys.exit(result.stderr)
        total, call = map(float, result.stdout.split()[-2:])
        return total, call

    def wait_for_headers(self, count: int) -> float:
        start = time.perf_counter()
        while len(list(self.folder.glob("cache/headers/*/manifest.json"))) < count:
            if time.perf_counter() - start > 300:
                sys.exit("no header was precompiled")
            time.sleep(0.2)
        return time.perf_counter() - start


def row(case: str, ours: float, peer: float) -> None:
    print(f"{case:44}{ours:9.3f} s{peer:9.3f} s{peer / ours:8.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    median = statistics.median
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        print(f"{'':44}{'opbuilder':>11}{'torch':>11}{'faster':>9}")
        peer = bench.load(TORCH, "full", 1)[0]
        row("First build in a new environment", bench.load("opbuilder", "full", 1)[0], peer)
        print(f"  (its header was ready {bench.wait_for_headers(1):.0f} s later)")
        for count, name in enumerate(("pybind", "light"), start=2):
            bench.load("opbuilder", name, 1)
            bench.wait_for_headers(count)

        cases = [(TORCH, "full"), *(("opbuilder", name) for name in SOURCES)]
        factors = range(2, 2 + runs)
        edits = [[bench.load(*case, factor)[0] for case in cases] for factor in factors]
        peer, *ours = (median(times) for times in zip(*edits, strict=True))
        for name, seconds in zip(SOURCES, ours, strict=True):
            row(f"Edit and reload, {name} headers", seconds, peer)

        warm = {
            package: [bench.load(package, "full", factors[-1]) for _ in range(2 * runs + 1)]
            for package in ("opbuilder", TORCH)
        }
        for index, case in enumerate(("with the import", "the call alone")):
            mine, theirs = (median(pair[index] for pair in times) for times in warm.values())
            row(f"Warm load, {case}", mine, theirs)


if __name__ == "__main__":
    main()
