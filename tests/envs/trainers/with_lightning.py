"""Lightning must clip, and show its hooks the same gradients, as with torch's class."""

import pytest
import pytorch_lightning as pl
import torch
from opbuilder import optim
from pytorch_lightning.plugins import MixedPrecision


class Module(pl.LightningModule):
    def __init__(self, kind, options):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.norms = torch.nn.Linear(6, 3), []
        self.kind, self.options = kind, options

    def training_step(self, batch):
        return self.layer(batch).float().sub(3).square().mean()

    def on_before_optimizer_step(self, optimizer):
        self.norms.append(self.layer.weight.grad.norm())

    def configure_optimizers(self):
        return self.kind(self.parameters(), lr=0.1, eps=0.1, **self.options)


def fit(kind, precision, **options):
    # By name, Lightning gives a CPU bfloat16 in place of float16.
    scaler = torch.amp.GradScaler("cpu", init_scale=128.0) if precision == "16-mixed" else None
    module = Module(kind, options)
    pl.Trainer(
        accelerator="cpu",
        plugins=MixedPrecision(precision, "cpu", scaler),
        gradient_clip_val=1.0,
        max_epochs=1,
        barebones=True,
    ).fit(module, torch.utils.data.DataLoader(torch.randn(15, 6), batch_size=5))
    return module.norms, list(module.parameters())


if __name__ == "__main__":
    for precision in ("bf16-mixed", "16-mixed"):
        torch.testing.assert_close(fit(optim.AdamW, precision), fit(torch.optim.AdamW, precision))
        for kind in (optim.AdamW, torch.optim.AdamW):
            with pytest.raises(RuntimeError, match="does not allow for gradient clipping"):
                fit(kind, precision, fused=True)
        print(f"{precision} matches")
