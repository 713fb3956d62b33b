"""Run after `pip install`, or after `cmake --install` with its prefix on PYTHONPATH."""

import math

import shapes
import torch

length = torch.tensor([1.0, 2.0])
torch.testing.assert_close(shapes.circle_area(length), math.pi * length**2)
torch.testing.assert_close(shapes.square_area(length), length**2)
assert shapes.calls() == 2
print("both modules share one library:", shapes.calls(), "calls")
