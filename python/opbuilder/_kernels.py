"""Finds or builds the module of a project in kernels/."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
from typing import Any

import torch

from ._errors import BuildError
from ._load import load_project
from ._paths import ROOT


class Kernels:
    def __init__(self, project: str, interface: int, has_cuda: bool = True) -> None:
        self._folder = os.path.join(ROOT, "kernels", project)
        self._name = f"opbuilder_{project}"
        self._cuda_setting = f"{self._name.upper()}_CUDA"
        self._interface, self._has_cuda = interface, has_cuda

    def _build(self, cuda: str) -> Any:
        if os.name == "nt":
            raise BuildError(f"{self._name} cannot be built on Windows.\nFix: run it under WSL")
        options = [f"-D{self._cuda_setting}={cuda}"] if self._has_cuda else []
        return load_project(self._folder, cmake_options=options)

    @functools.cached_property
    def _is_prebuilt(self) -> bool:
        return importlib.util.find_spec(self._name) is not None

    @functools.cached_property
    def module(self) -> Any:
        if not self._is_prebuilt:
            # With no GPU in sight, CUDA code would be compiled for every architecture, for none.
            default = "AUTO" if torch.version.cuda and torch.cuda.device_count() else "OFF"
            return self._build(os.environ.get(self._cuda_setting) or default)
        found = importlib.import_module(self._name)
        if getattr(found, "interface", None) != self._interface:
            raise BuildError(
                f"{found.__file__} was built from another release of OpBuilder.\n"
                "Fix: rebuild it, or remove it"
            )
        return found

    def require_cuda(self, what: str) -> None:
        """Raises, with the reason, if the kernels are for the CPU alone."""
        if self.module.with_cuda:
            return
        if not self._is_prebuilt:
            # This fails at the choice that left CUDA out, and names its fix.
            self._build("ON")
        raise BuildError(
            f"{what} is on a GPU, but {self.module.__file__} was built without CUDA.\n"
            f"Fix: rebuild it with -D{self._cuda_setting}=ON, or remove it"
        )
