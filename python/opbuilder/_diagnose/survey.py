"""The record that the diagnosing commands read."""

from __future__ import annotations

from typing import Literal

from .. import _survey
from .._survey import Record

__all__ = ["Record", "take"]


def take(python: str | None, scope: Literal["all", "torch", "toolkit"]) -> Record:
    record = _survey.run_script("survey", _survey.interpreter(python), {"SCOPE": scope})
    if scope != "all" and not record["python"]["executable"]:
        (tried,) = record["python"]["candidates"]
        raise ValueError(f"{tried['path']} {tried['rejected']}")
    return record
