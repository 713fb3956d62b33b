"""The record that the diagnosing commands read."""

from __future__ import annotations

from typing import Literal

from .. import _cmake
from .._cmake import Record


def describe(python: str | None, scope: Literal["all", "torch", "toolkit"]) -> Record:
    record = _cmake.run_script("doctor", _cmake.interpreter(python), {"SCOPE": scope})
    if scope != "all" and not record["python"]["executable"]:
        (tried,) = record["python"]["candidates"]
        raise ValueError(f"{tried['path']} {tried['rejected']}")
    return record
