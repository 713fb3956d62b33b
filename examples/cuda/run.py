"""Run with the build folder on PYTHONPATH."""

import axpy
import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
for size in (0, 1, 1000, 3_000_001):
    x, y = torch.randn(2, size, device=device)
    expected = 2.5 * x.double() + y.double()
    torch.testing.assert_close(axpy.axpy(2.5, x, y), expected.float())
print(f"axpy matches torch on {device}")
