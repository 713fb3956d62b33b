"""Finds or builds the module of kernels/adam."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
from typing import Any

import torch

from .. import _ROOT, BuildError, load_project

NAME = "opbuilder_adam"
INTERFACE = 1


def _build(cuda: str) -> Any:
    options = [f"-DOPBUILDER_ADAM_CUDA={cuda}", "-DOPBUILDER_PRECOMPILE=OFF"]
    return load_project(os.path.join(_ROOT, "kernels", "adam"), cmake_options=options)


@functools.cache
def _is_prebuilt() -> bool:
    return importlib.util.find_spec(NAME) is not None


@functools.cache
def module() -> Any:
    if not _is_prebuilt():
        # With no GPU in sight, the CUDA kernels would be compiled for every architecture, for none.
        default = "AUTO" if torch.version.cuda and torch.cuda.device_count() else "OFF"
        return _build(os.environ.get("OPBUILDER_ADAM_CUDA") or default)
    found = importlib.import_module(NAME)
    if getattr(found, "interface", None) != INTERFACE:
        raise BuildError(
            f"{found.__file__} was built from another release of OpBuilder.\n"
            "Fix: rebuild it, or remove it"
        )
    return found


def require_cuda() -> None:
    """Raises, with the reason, if the kernels are for the CPU alone."""
    if module().with_cuda:
        return
    if not _is_prebuilt():
        # This fails at the choice that left CUDA out, and names its fix.
        _build("ON")
    raise BuildError(
        f"A parameter is on a GPU, but {module().__file__} was built without CUDA.\n"
        "Fix: rebuild it with -DOPBUILDER_ADAM_CUDA=ON, or remove it"
    )


def load_ops() -> None:
    """Registers torch.ops.opbuilder.adam_, and builds it first if need be."""
    module()


def cpu_isa() -> str:
    """The instruction set that the CPU kernels use: scalar, avx2, avx512 or neon."""
    return str(module().cpu_isa())
