"""Run after `pip install`, or with the build folder on PYTHONPATH."""

import portable  # noqa: F401  (registers the operator)
import torch

x = torch.randn(1000)
torch.testing.assert_close(torch.ops.portable.squared(x), x * x)
print("squared matches torch", torch.__version__)
