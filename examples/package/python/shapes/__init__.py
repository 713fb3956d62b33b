"""Two extension modules over one shared library."""

import torch

from . import _squares  # noqa: F401  (registers the operator)
from ._circles import area as circle_area
from ._circles import calls

square_area = torch.ops.shapes.square_area

__all__ = ["calls", "circle_area", "square_area"]
