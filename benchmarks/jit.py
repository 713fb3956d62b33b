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
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

BINDING = """
#include <torch/extension.h>
#ifdef WITH_CUDA
torch::Tensor twice(torch::Tensor x);
#endif
at::Tensor scale(const at::Tensor& x) {
  TORCH_CHECK(x.dim() > 0, "expected a vector, not ", x.sizes());
  return x.mul(FACTOR);
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("scale", &scale);
#ifdef WITH_CUDA
  m.def("twice", &twice);
#endif
}
"""
KERNEL = """
#include <torch/extension.h>
template <typename T> __global__ void kernel(const T* x, T* y, int64_t n) {
  const int64_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * FACTOR;
}
torch::Tensor twice(torch::Tensor x) {
  TORCH_CHECK(x.is_cuda(), "expected a CUDA tensor, not ", x.device());
  auto y = torch::zeros({x.numel()}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "twice", [&] {
    const int64_t n = x.numel();
    kernel<<<(n + 255) / 256, 256>>>(x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), n);
  });
  return y;
}
"""
LOAD = """
import sys, time, torch
package, factor, *sources = sys.argv[1:]
start = time.perf_counter()
load = __import__(package, fromlist=["load"]).load
imported = time.perf_counter()
flags = ["-O3", *["-DWITH_CUDA"] * (len(sources) > 1)]
module = load("sample", sources, extra_cflags=flags, extra_cuda_cflags=["-O3"])
end = time.perf_counter()
assert module.scale(torch.ones(1)).item() == int(factor)
print(end - start, end - imported)
"""
TORCH = "torch.utils.cpp_extension"


class Bench:
    def __init__(self, folder: Path, architecture: str) -> None:
        self.folder, self.has_cuda = folder, bool(architecture)
        self.env = {
            **os.environ,
            "OPBUILDER_CACHE_DIR": str(folder / "cache"),
            "TORCH_EXTENSIONS_DIR": str(folder / "torch"),
            "TORCH_CUDA_ARCH_LIST": architecture,
            "CCACHE_DISABLE": "1",
            "PYTHONPATH": str(ROOT / "python"),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        self.factors = {"sample.cpp": 1, **({"kernel.cu": 1} if self.has_cuda else {})}
        for name in self.factors:
            self.edit(name)

    def edit(self, name: str) -> None:
        self.factors[name] += 1
        text = KERNEL if name.endswith(".cu") else BINDING
        (self.folder / name).write_text(text.replace("FACTOR", str(self.factors[name])))

    def load(self, package: str) -> tuple[float, float]:
        """Seconds with and without importing the package."""
        sources = [str(self.folder / name) for name in self.factors]
        command = [sys.executable, "-c", LOAD, package, str(self.factors["sample.cpp"]), *sources]
        result = subprocess.run(command, env=self.env, capture_output=True, text=True)
        if result.returncode:
            sys.exit(result.stderr)
        total, call = map(float, result.stdout.split()[-2:])
        return total, call

    def both(self) -> tuple[float, float]:
        return self.load("opbuilder")[0], self.load(TORCH)[0]


def row(case: str, ours: float, peer: float) -> None:
    print(f"{case:44}{ours:9.3f} s{peer:9.3f} s{peer / ours:8.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--arch", default="9.0", help="or '' for no CUDA source")
    asked = parser.parse_args()
    runs, median = asked.runs, statistics.median
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), asked.arch)
        print(f"{'':44}{'opbuilder':>11}{'torch':>11}{'faster':>9}")
        row("First build in a new environment", *bench.both())
        bench.edit("sample.cpp")
        row("First edit of the .cpp", *bench.both())
        for name in bench.factors:
            edits = []
            for _ in range(runs):
                bench.edit(name)
                edits.append(bench.both())
            row(f"Edit of the {Path(name).suffix}", *map(median, zip(*edits, strict=True)))

        warm = {
            package: [bench.load(package) for _ in range(2 * runs + 1)]
            for package in ("opbuilder", TORCH)
        }
        for index, case in enumerate(("with the import", "the call alone")):
            mine, theirs = (median(pair[index] for pair in times) for times in warm.values())
            row(f"Warm load, {case}", mine, theirs)


if __name__ == "__main__":
    main()
