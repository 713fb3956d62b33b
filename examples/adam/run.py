"""Trains a small transformer on Python's own documentation, with torch's AdamW and with ours."""

from collections.abc import Callable
from pydoc_data.topics import topics

import opbuilder.optim
import torch
from torch import nn

STEPS, BATCH, CONTEXT, WIDTH = 150, 16, 48, 64
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TEXT = torch.tensor(list(" ".join("".join(topics.values()).split()).encode()), device=DEVICE)


class Model(nn.Module):  # type: ignore[misc]
    """Predicts each next byte."""

    def __init__(self) -> None:
        super().__init__()
        self.bytes = nn.Embedding(256, WIDTH)
        self.positions = nn.Parameter(torch.zeros(CONTEXT, WIDTH))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(
                WIDTH, 4, 4 * WIDTH, 0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(2)
        )
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 256))

    def forward(self, text: torch.Tensor) -> torch.Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT).to(DEVICE)
        x = self.bytes(text) + self.positions
        for block in self.blocks:
            x = block(x, mask, is_causal=True)
        return self.head(x)


def with_torch(model: Model) -> torch.optim.Optimizer:
    def clip(*_: object) -> None:
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)

    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    optimizer.register_step_pre_hook(clip)
    return optimizer


def with_opbuilder(model: Model) -> torch.optim.Optimizer:
    return opbuilder.optim.AdamW(model.parameters(), lr=5e-3, max_grad_norm=0.5)


def train(make_optimizer: Callable[[Model], torch.optim.Optimizer]) -> list[float]:
    torch.manual_seed(0)
    model = Model().to(DEVICE)
    optimizer = make_optimizer(model)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    losses = []
    for starts in torch.randint(len(TEXT) - CONTEXT, (STEPS, BATCH, 1)):
        text = TEXT[starts + torch.arange(CONTEXT + 1)]
        loss = nn.functional.cross_entropy(model(text[:, :-1]).flatten(0, 1), text[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        scheduler.step()
        losses.append(loss.item())
    return losses


theirs, ours = train(with_torch), train(with_opbuilder)
print("step   torch  opbuilder")
for step in [*range(0, STEPS, 25), STEPS - 1]:
    print(f"{step:4} {theirs[step]:7.4f} {ours[step]:10.4f}")
torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-3)
assert ours[-1] < ours[0] / 2
print(f"the loss follows torch's on {DEVICE}")
