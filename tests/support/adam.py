"""Adam in float64 as its paper writes it, and tensors to try the real one on."""

import contextlib
import io
import os
import random

import pytest

torch = pytest.importorskip("torch", reason="needs a real torch")

# The gpu tier runs the same tests again with this set.
DEVICE = os.environ.get("OPBUILDER_TEST_DEVICE", "cpu")
HALVES = [torch.bfloat16, torch.float16]
FLOATS = [torch.float32, *HALVES, torch.float64]
LAYOUTS = ["contiguous", "permuted", "odd offset", "strided"]
# What the memory around a tensor holds.
CANARY = 123.0
# Before it became the default, torch's safe loader did not know every dtype.
SAFE = torch.__version__ >= "2.6"


def reference(param, grad, state, group):
    """One step on float64 copies. Returns the new weight and moments."""
    weight, grad = param.detach().cpu().double(), grad.cpu().double()
    zeros = torch.zeros_like(weight)
    mean, square, largest = (
        state.get(key, zeros).cpu().double() for key in ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")
    )
    step = float(state.get("step", 0)) + 1
    (beta1, beta2), lr = group["betas"], float(group["lr"])
    if group["maximize"]:
        grad = -grad
    if group["decoupled_weight_decay"]:
        weight = weight * (1 - lr * group["weight_decay"])
    else:
        grad = grad + group["weight_decay"] * weight
    new = {"exp_avg": beta1 * mean + (1 - beta1) * grad}
    new["exp_avg_sq"] = square = beta2 * square + (1 - beta2) * grad**2
    if group["amsgrad"]:
        new["max_exp_avg_sq"] = square = torch.maximum(largest, square)
    mean = new["exp_avg"]
    if group["bias_correction"]:
        mean, square = mean / (1 - beta1**step), square / (1 - beta2**step)
    return weight - lr * mean / (square.sqrt() + group["eps"]), new | {"step": step}


def laid_out(values, layout):
    """The same values on DEVICE, inside a larger tensor of canaries, which is its `_base`."""
    shape, size = values.shape, values.numel()
    memory = torch.full([2 * size + 64], CANARY, dtype=values.dtype, device=DEVICE)
    if layout == "permuted":
        view = memory[32 : 32 + size].view(shape[::-1]).permute(list(range(len(shape)))[::-1])
    elif layout == "strided":
        view = memory[32 : 32 + 2 * size : 2].view(shape)
    else:
        view = memory[32 + (layout == "odd offset") :][:size].view(shape)
    return view.copy_(values)


def canaries_are_alive(tensor):
    memory = tensor._base.clone()
    memory.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset()).fill_(CANARY)
    return bool((memory == CANARY).all())


def random_shape(rng: random.Random):
    return rng.choice(
        [
            (),
            (0,),
            (3, 0, 2),
            (rng.randrange(1, 130),),
            (rng.randrange(1, 70), rng.randrange(1, 70)),
            (rng.randrange(1, 6), rng.randrange(1, 9), 3, 3),
            (rng.choice([4096, 8192, 16384, 65536]) + rng.randrange(-2, 3),),
        ]
    )


def weights(*shapes, dtype=torch.float32, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return [
        torch.nn.Parameter(torch.randn(shape, generator=generator).to(DEVICE, dtype))
        for shape in shapes
    ]


def give_gradients(params, seed, scale=1.0):
    generator = torch.Generator().manual_seed(1000 + seed)
    for param in params:
        kind = torch.complex64 if param.is_complex() else torch.float32
        values = torch.randn(param.shape, dtype=kind, generator=generator)
        param.grad = torch.empty_like(param).copy_(scale * values)


def train(optimizer, steps):
    """Steps with gradients that depend only on the step's number. Returns the parameters."""
    params = [param for group in optimizer.param_groups for param in group["params"]]
    for step in steps:
        give_gradients(params, step)
        optimizer.step()
    return params


@contextlib.contextmanager
def threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def snapshot(optimizer):
    """Copies of every parameter and of its state."""
    return [
        {"param": param.detach().clone()}
        | {
            key: value.clone() if torch.is_tensor(value) else value
            for key, value in optimizer.state.get(param, {}).items()
        }
        for group in optimizer.param_groups
        for param in group["params"]
    ]


def saved(optimizer):
    file = io.BytesIO()
    torch.save(optimizer.state_dict(), file)
    file.seek(0)
    return torch.load(file, map_location="cpu", weights_only=SAFE)


def twins(params):
    return [torch.nn.Parameter(param.detach().to(DEVICE, copy=True)) for param in params]


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-5, atol=1e-6)
