"""Run with the build folder on PYTHONPATH."""

import softsign
import torch

x = torch.randn(100_000)
torch.testing.assert_close(softsign.softsign(x), torch.nn.functional.softsign(x))
print("softsign matches torch:", softsign.softsign(torch.tensor([-3.0, 0.0, 1.0])))
