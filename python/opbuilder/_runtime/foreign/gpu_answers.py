"""Answers a setup.py that asks torch for a GPU, with one for each chosen architecture.

Only the project's own code gets these answers. Torch and other libraries would go on to use it.
"""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from . import hooks
from . import plan as plans
from .nvidia_smi import NOTE, name_of


def _answers(gpus: list[int]) -> dict[str, Callable[..., object]]:
    def number(device: object) -> int:
        index = re.search(r"\d+$", str(device))
        return gpus[int(index[0]) if index else 0]

    def capability(device: object = None) -> tuple[int, int]:
        return divmod(number(device), 10)

    def name(device: object = None) -> str:
        return name_of(number(device))

    def properties(device: object = None) -> SimpleNamespace:
        major, minor = capability(device)
        return SimpleNamespace(major=major, minor=minor, name=name(device))

    return {
        "is_available": lambda: True,
        "device_count": lambda: len(gpus),
        "current_device": lambda: 0,
        "get_arch_list": lambda: [f"sm_{gpu}" for gpu in gpus],
        "get_device_capability": capability,
        "get_device_name": name,
        "get_device_properties": properties,
    }


def attach(torch: ModuleType) -> None:
    plan, cuda = plans.load(), getattr(torch, "cuda", None)
    if not plan or not plan.gpus or not cuda:
        return

    @functools.cache
    def has_the_chosen_gpus() -> bool:
        count = cuda.device_count() if cuda.is_available() else 0
        pairs = map(cuda.get_device_capability, range(count))
        return {major * 10 + minor for major, minor in pairs} == set(plan.gpus)

    def answering(real: Callable[..., object], answer: Callable[..., object]) -> Any:
        @functools.wraps(real)
        def call(*args: object, **options: object) -> object:
            if not hooks.is_projects(sys._getframe(1)) or has_the_chosen_gpus():
                return real(*args, **options)
            plan.note(NOTE)
            return answer(*args, **options)

        return call

    for name, answer in _answers(plan.gpus).items():
        if hasattr(cuda, name):
            setattr(cuda, name, answering(getattr(cuda, name), answer))
