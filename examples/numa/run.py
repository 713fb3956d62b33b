"""Run with the build folder on PYTHONPATH."""

import numa_ops  # noqa: F401  (registers the operators)
import torch

x = torch.ops.numa_ops.local_zeros(1000)
torch.testing.assert_close(x.add_(1), torch.ones(1000))
print("local_zeros gave", x.numel(), "elements")
