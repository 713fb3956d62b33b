"""Times the operator beside the same formula in torch."""

import torch
from starter import swiglu
from torch.utils.benchmark import Compare, Timer

STATEMENTS = {"fused": "swiglu(gate, up)", "torch": "silu(gate) * up"}


def main() -> None:
    results = []
    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        for tokens in (1, 64, 1024):
            gate, up = torch.randn(2, tokens, 4096, device=device)
            names = {"swiglu": swiglu, "silu": torch.nn.functional.silu, "gate": gate, "up": up}
            for name, statement in STATEMENTS.items():
                timer = Timer(
                    statement,
                    globals=names,
                    label=device,
                    sub_label=f"{tokens} x 4096",
                    description=name,
                    num_threads=torch.get_num_threads(),
                )
                results.append(timer.blocked_autorange())
    Compare(results).print()


if __name__ == "__main__":
    main()
