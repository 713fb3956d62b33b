"""Whether a binary fits a torch and a Python. Each loader holds a copy of this file.

`built` is the loader's `built_for`. A misfit is two descriptions: what is needed, and what is here.
"""

import importlib.machinery
import re
import sys
from typing import Any


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def torch_misfit(built: dict[str, Any], torch: dict[str, Any]) -> tuple[str, ...]:
    """`torch` has the version, cxx11_abi, cuda, hip and xpu of that section of the record."""
    stable, runtime = built["stable_abi"], built["runtime"]

    def tied_to(version: str, cxx11_abi: int, release: str) -> tuple[str, bool, str]:
        version = version.partition("+")[0]
        if stable and numbers(version) >= numbers(stable):
            version = f"{stable} or later"
        # Torch spells oneAPI 2025.3.1 as 20250301.
        major = release.partition(".")[0][:4] if built["runtime_version"] else ""
        return version, bool(cxx11_abi or stable), major

    def describe(version: str, cxx11_abi: bool, major: str) -> str:
        text = f"torch {version}"
        if built["runtime_version"]:
            text += f" for {runtime.upper()} {major}" if major else f" without {runtime.upper()}"
        return text if cxx11_abi else f"{text} with the old C++ ABI"

    needed = tied_to(built["torch"], built["cxx11_abi"], built["runtime_version"])
    here = tied_to(torch["version"], torch["cxx11_abi"], torch.get(runtime) or "")
    return () if needed == here else (describe(*needed), describe(*here))


def misfit(built: dict[str, Any]) -> tuple[str, ...]:
    """With this process's Python and torch."""
    import torch

    python, limited_api = f"Python {sys.version}", built["limited_api"]
    if sys.version_info[:2] < numbers(limited_api):
        return f"Python {limited_api} or later", python
    if built["suffix"] not in importlib.machinery.EXTENSION_SUFFIXES:
        return f"Python {built['python']} ({built['suffix']})", python
    facts = {"version": str(torch.__version__), "cxx11_abi": torch._C._GLIBCXX_USE_CXX11_ABI}
    return torch_misfit(built, {**vars(torch.version), **facts})
