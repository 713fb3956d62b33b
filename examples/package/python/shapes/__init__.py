"""Two extension modules over one shared library."""

import torch

# Importing it registers the operator.
from . import _squares  # type: ignore[attr-defined]  # noqa: F401
from ._circles import area as circle_area
from ._circles import calls

square_area = torch.ops.shapes.square_area

__all__ = ["calls", "circle_area", "square_area"]
