"""Run with the build folder on PYTHONPATH."""

import hypot
import torch

device = "xpu" if torch.xpu.is_available() else "cpu"
for size in (0, 1, 1000, 3_000_001):
    x, y = torch.randn(2, size, device=device)
    expected = torch.hypot(x.cpu().double(), y.cpu().double())
    torch.testing.assert_close(hypot.hypot(x, y).cpu(), expected.float())
print(f"hypot matches torch on {device}")
