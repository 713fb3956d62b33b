"""Run with the opbuilder package installed. The second run finds both modules in the cache."""

from pathlib import Path

import opbuilder
import torch

inline = opbuilder.load_inline(
    "inline_example",
    "torch::Tensor twice(torch::Tensor x) { return 2 * x; }",
    functions=["twice"],
)
print("twice gives", inline.twice(torch.ones(2)))

opbuilder.load_project(Path(__file__).parents[1] / "cpu")
print("softsign gives", torch.ops.example.softsign(torch.ones(2)))
