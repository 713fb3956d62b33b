"""Run with the build folder on PYTHONPATH."""

import softsign  # noqa: F401  (registers the operator)
import torch

x = torch.randn(100_000)
torch.testing.assert_close(torch.ops.example.softsign(x), torch.nn.functional.softsign(x))
print("softsign matches torch:", torch.ops.example.softsign(torch.tensor([-3.0, 0.0, 1.0])))
