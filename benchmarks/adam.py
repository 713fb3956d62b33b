"""Times AdamW's step() beside torch's fused one and, on the CPU, DeepSpeed's if it is installed."""

from __future__ import annotations

import argparse
import ctypes
import importlib.util
import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
import opbuilder
import opbuilder.optim

Step = Callable[[], object]

BLOCK: list[tuple[int, ...]] = [(768,), (768,), (768, 2304), (2304,), (768, 768), (768,)]
BLOCK += [(768,), (768,), (768, 3072), (3072,), (3072, 768), (768,)]
GPT2 = [(50257, 768), (1024, 768), *BLOCK * 12, (768,), (768,)]
# The shapes, their type, that of our moments, and whether to clip.
WORK: dict[str, tuple[Sequence[tuple[int, ...]], torch.dtype, torch.dtype, bool]] = {
    "GPT-2 fp32": (GPT2, torch.float32, torch.float32, False),
    "GPT-2 bf16": (GPT2, torch.bfloat16, torch.bfloat16, False),
    "2,000 small tensors": ([(4096,)] * 2000, torch.float32, torch.float32, False),
    "GPT-2 fp32 with clipping": (GPT2, torch.float32, torch.float32, True),
    "GPT-2 bf16, fp32 moments": (GPT2, torch.bfloat16, torch.float32, False),
}

# Adam's memory traffic, with next to no arithmetic.
ARRAYS = "float* __restrict a, const float* __restrict b, float* __restrict c, float* __restrict d"
STREAM_ON_CPU = f"""
extern "C" void stream({ARRAYS}, long n) {{
  _Pragma("omp parallel for schedule(dynamic, 8192)") for (long line = 0; line < n; line += 16) {{
    const float* arrays[] = {{a, b, c, d}};
    for (const float* array : arrays) __builtin_prefetch(array + line + 128);
    _Pragma("omp simd") for (long i = line; i < line + 16; ++i) {{
      a[i] += b[i], c[i] += b[i], d[i] += b[i];
    }}
  }}
}}"""
STREAM_ON_GPU = f"""
__global__ void kernel(float4* a, const float4* b, float4* c, float4* d) {{
  const long i = blockIdx.x * 256L + threadIdx.x;
  const float4 x = b[i], p = a[i], q = c[i], r = d[i];
  auto add = [x](float4 y) {{ return float4{{x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w}}; }};
  a[i] = add(p), c[i] = add(q), d[i] = add(r);
}}
extern "C" void stream({ARRAYS.replace("float*", "float4*")}, long n) {{
  kernel<<<n / 1024, 256>>>(a, b, c, d);
}}"""


def median_ms(steps: dict[str, Step], args: argparse.Namespace) -> dict[str, float]:
    """From an idle device until it is idle again. The steps take turns, to share any noise."""
    wait = torch.cuda.synchronize if args.device == "cuda" else lambda: None
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(args.rounds):
        for name, step in steps.items():
            step()
            for _ in range(3):
                wait()
                start = time.perf_counter()
                for _ in range(args.queue):
                    step()
                wait()
                times[name].append(1e3 * (time.perf_counter() - start) / args.queue)
    return {name: statistics.median(values) for name, values in times.items()}


def streaming_loop(device: str) -> tuple[Step, int]:
    """A loop that reads four arrays and writes three, and the bytes that it moves."""
    on_gpu = device == "cuda"
    path = opbuilder.load_inline(
        f"stream_on_{device}",
        "" if on_gpu else STREAM_ON_CPU,
        STREAM_ON_GPU if on_gpu else None,
        extra_cflags=["-march=native"],
        is_python_module=False,
        no_implicit_headers=True,
    )
    # On a GPU, large enough for the launch not to count.
    size = 1 << (29 if on_gpu else 27)
    arrays = [torch.rand(size, device=device) for _ in range(4)]
    stream = ctypes.CDLL(path).stream

    def run() -> None:
        stream(*(ctypes.c_void_p(array.data_ptr()) for array in arrays), ctypes.c_long(size))

    return run, 28 * size


def peers(params: list[torch.Tensor], clip: bool) -> dict[str, Step]:
    optimizers = {"torch": torch.optim.AdamW(params, fused=True)}
    if params[0].is_cpu and importlib.util.find_spec("deepspeed"):
        optimizers["DeepSpeed"] = importlib.import_module("deepspeed.ops.adam").DeepSpeedCPUAdam(
            params, weight_decay=1e-2, fp32_optimizer_states=False
        )

    def clipped(step: Step) -> Step:
        return lambda: (torch.nn.utils.clip_grad_norm_(params, 1.0), step())

    return {name: clipped(o.step) if clip else o.step for name, o in optimizers.items()}


def measure(work: str, args: argparse.Namespace, loop: tuple[Step, int]) -> dict[str, Any]:
    shapes, dtype, moments, clip = WORK[work]
    params = [torch.randn(shape, dtype=dtype, device=args.device) for shape in shapes]
    for param in params:
        param.grad = torch.randn_like(param)
    ours = opbuilder.optim.AdamW(params, state_dtype=moments, max_grad_norm=1.0 if clip else None)
    steps = {"OpBuilder": ours.step, **peers(params, clip), "loop": loop[0]}
    times = median_ms(steps, args)
    moved = sum(map(torch.numel, params)) * (
        (4 if clip else 3) * dtype.itemsize + 4 * moments.itemsize
    )
    rate = loop[1] / times.pop("loop") / 1e6
    return {"ms": times, "streaming_gb_s": rate, "floor_ms": moved / rate / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--queue", type=int, default=1, help="steps between waits for the GPU")
    parser.add_argument("--work", choices=WORK, action="append", help="default: all")
    parser.add_argument("--json", type=Path, help="also write the results here, for adam_chart.py")
    args = parser.parse_args()

    machine = f"{torch.get_num_threads()} cores, {opbuilder.optim.cpu_isa()}"
    if args.device == "cuda":
        machine = torch.cuda.get_device_name()
    loop = streaming_loop(args.device)
    results = {work: measure(work, args, loop) for work in args.work or WORK}

    print(f"{machine}, torch {torch.__version__}")
    for work, result in results.items():
        ours, *others = result["ms"].values()
        times = ", ".join(f"{name} {ms:.3g} ms" for name, ms in result["ms"].items())
        share = f"{result['floor_ms'] / ours:.0%} of {result['streaming_gb_s']:.0f} GB/s"
        print(f"{work}: {times}; {min(others) / ours:.2f}x, {share}")
    if args.json:
        args.json.write_text(json.dumps({"machine": machine, "results": results}, indent=2) + "\n")


if __name__ == "__main__":
    main()
