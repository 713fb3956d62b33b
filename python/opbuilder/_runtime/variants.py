"""Loads the build of a module that fits this torch. A wheel for several holds a copy of this."""

import importlib
import os
import shlex
import sys
from typing import Any

from .fit import misfit


def reason_against(fits: list[dict[str, Any]], others_have_gpu_code: bool) -> str:
    import torch

    for built in fits:
        if unfit := misfit(built):
            return f"for {unfit[0]}, and this is {unfit[1]}"
    is_for_cpu = not any(built["runtime_version"] for built in fits)
    if is_for_cpu and others_have_gpu_code:
        devices = torch.xpu if getattr(torch.version, "xpu", None) else torch.cuda
        if devices.device_count():
            return f"for torch {fits[0]['torch']} with no GPU, and this machine has one"
    return ""


def build_from(source: str, about: dict[str, Any], problem: str) -> Any:
    try:
        opbuilder = importlib.import_module("opbuilder")
    except ImportError:
        fix = shlex.join([sys.executable, "-m", "pip", "install", "opbuilder"])
        raise ImportError(f"{problem}\nIt can build itself with OpBuilder.\nFix: {fix}") from None
    return opbuilder.load_project(source, about["module"], cmake_options=about["cmake_options"])


def load(module: dict[str, Any], about: dict[str, Any]) -> None:
    """`module` is the globals of the one that is being imported."""
    name, builds = module["__name__"], about["builds"]
    home = os.path.normpath(os.path.join(os.path.dirname(module["__file__"]), about["home"]))
    has_gpu_code = any(built["runtime_version"] for fits in builds.values() for built in fits)
    reasons = []
    for folder, fits in builds.items():
        if not (reason := reason_against(fits, has_gpu_code)):
            loader = module["__file__"] = os.path.join(home, folder, about["loader"])
            if not os.path.exists(loader):
                raise ImportError(f"{name} is not part of its package's build for {folder}")
            with open(loader, "rb") as file:
                exec(compile(file.read(), loader, "exec"), module)
            return
        reasons.append(f"\n  {reason}")
    problem = f"{name} has no build for {sys.executable}. It has one{''.join(reasons)}"
    if not about["has_source"]:
        fix = "install one of those torches, or build the package from its source"
        raise ImportError(f"{problem}\nFix: {fix}", name=name)
    sys.modules[name] = build_from(os.path.join(home, "source"), about, problem)
