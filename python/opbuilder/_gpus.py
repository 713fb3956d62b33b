"""This machine's GPUs, and whether code that was built earlier runs on them.

Starting CUDA would stop the process from forking workers, so it is the last resort.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from ._runtime.gpu_code import suits


def models() -> object:
    """Tells the nodes of a cluster apart by their GPUs, without touching the driver."""
    folder = "/sys/bus/pci/drivers/nvidia"
    try:
        found = set()
        for device in (name for name in os.listdir(folder) if ":" in name):
            with open(os.path.join(folder, device, "device")) as file:
                found.add(file.read())
        return sorted(found)
    except OSError:
        import platform

        return platform.node() if _has_driver() else None


def _has_driver() -> bool:
    return any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg")))


def _capabilities() -> set[int]:
    import shutil
    import subprocess

    import torch

    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1"):
        return set()
    listed: set[int] = set()
    if smi := shutil.which("nvidia-smi"):
        command = [smi, "--query-gpu=compute_cap", "--format=csv,noheader"]
        output = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
        listed = {int(a + b) for a, b in re.findall(r"(?m)^(\d+)\.(\d)\s*$", output)}
    # Only CUDA knows which of several models the variable means.
    if _has_driver() and (not listed or (visible and len(listed) > 1)):
        pairs = map(torch.cuda.get_device_capability, range(torch.cuda.device_count()))
        return {major * 10 + minor for major, minor in pairs}
    return listed


def _unfit_nvidia(codes: Sequence[str]) -> list[str]:
    import torch

    gpus = _capabilities()
    unfit = {gpu for gpu in gpus if not any(suits(code, gpu) for code in codes)}
    if unfit != gpus:
        # An old card that drives the display is of no use to torch either.
        oldest = min(map(int, re.findall(r"\d+", torch._C._cuda_getArchFlags() or "0")))
        unfit = {gpu for gpu in unfit if gpu >= oldest}
    return [f"sm_{gpu}" for gpu in sorted(unfit)]


def _unfit_amd(codes: Sequence[str]) -> list[str]:
    import torch

    count = torch.cuda.device_count() if os.path.exists("/dev/kfd") else 0
    gpus = {torch.cuda.get_device_properties(index).gcnArchName for index in range(count)}
    built = [set(code.split(":")) for code in codes]
    return sorted(gpu for gpu in gpus if not any(code <= set(gpu.split(":")) for code in built))


def misfit(codes: Sequence[str]) -> str:
    """Says which visible GPUs none of `codes` runs on, or is empty."""
    unfit: list[str] = []
    if codes and all(re.fullmatch(r"(sm|compute)_\d+[af]?", code) for code in codes):
        unfit = _unfit_nvidia(codes)
    elif codes and all(re.match(r"gfx[\da-f]+(:|$)", code) for code in codes):
        unfit = _unfit_amd(codes)
    if not unfit:
        return ""
    return f"it has code for {', '.join(codes)}, and none for this machine's {', '.join(unfit)}"
