"""Groups of many parameters, which several threads read if they are on a GPU."""

import random

import pytest
from opbuilder import optim
from support import adam
from support.adam import DEVICE, torch

COUNT = 700
OPTIONS = [
    {},
    {"amsgrad": True, "max_grad_norm": 1.0},
    {"stochastic_rounding": True},
    {"master_weights": True},
]


def weights_with_exceptions():
    rng = random.Random(0)
    params = adam.weights(*[(rng.randrange(1, 9), 3) for _ in range(COUNT)], dtype=torch.bfloat16)
    changes = [
        lambda x: x.float(),
        lambda x: x[:0],
        lambda x: adam.laid_out(x, "strided"),
        lambda x: adam.laid_out(x, "permuted"),
        lambda x: x.cpu(),
    ]
    for place, change in zip(rng.sample(range(COUNT), 15), changes * 3, strict=True):
        params[place] = torch.nn.Parameter(change(params[place].detach()))
    # Another parameter in the same memory.
    params[-1] = torch.nn.Parameter(params[300].detach())
    return params


def trained(options):
    params = weights_with_exceptions()
    optimizer = optim.AdamW([{"params": adam.weights(5)}, {"params": params}], lr=0.1, **options)
    for step in range(6):
        adam.give_gradients(optimizer.param_groups[0]["params"] + params, step)
        # Those that start late have their state out of order.
        for param in params[:3] + params[step // 2 :: 97]:
            param.grad = None
        if step == 4:
            optimizer.load_state_dict(adam.saved(optimizer))
        optimizer.step()
    return adam.snapshot(optimizer), optimizer.grad_norm, [param._version for param in params]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_thread_count_changes_nothing(options):
    with adam.threads(1):
        expected = trained(options)
    with adam.threads(8):
        adam.assert_same(trained(options), expected)


def test_it_follows_tensors_that_move_and_matches_torch():
    ours, theirs = (adam.weights(*[7] * COUNT) for _ in range(2))
    optimizer, peer = optim.AdamW(ours, lr=0.1), torch.optim.AdamW(theirs, lr=0.1)
    left_behind = []
    with adam.threads(8):
        for step in range(4):
            for param in ours[step::5] if step else []:
                for tensor in (param, *optimizer.state[param].values()):
                    left_behind.append(tensor.data)
                    tensor.data = tensor.data.clone()
            adam.train(optimizer, [step])
    adam.assert_close(ours, adam.train(peer, range(4)))


@pytest.mark.skipif(not hasattr(torch, "_lazy_clone"), reason="needs copy-on-write tensors")
def test_a_copy_on_write_clone_keeps_its_values():
    optimizer = optim.AdamW(adam.weights(*[7] * COUNT))
    with adam.threads(8):
        params = adam.train(optimizer, [0])
        before = [param.detach().clone() for param in params]
        clones = [torch._lazy_clone(param.detach()) for param in params]
        optimizer.step()
    adam.assert_same(clones, before)
    assert not any(map(torch.equal, params, before))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x[:3], r"parameter 650 has the shape \[7\], but its exp_avg has \[3\]"),
        (lambda x: (x.untyped_storage().resize_(0), x)[1], "parameter 650 has no memory"),
        (lambda x: torch.zeros(7, device=DEVICE).to_sparse(), "parameter 650 has one"),
    ],
)
def test_a_fault_is_named_before_anything_changes(change, message):
    optimizer = optim.AdamW(adam.weights(*[7] * COUNT))
    with adam.threads(8):
        params = adam.train(optimizer, [0])
        before = [param.detach().clone() for param in params]
        state = optimizer.state[params[650]]
        state["exp_avg"] = change(state["exp_avg"])
        with pytest.raises(RuntimeError, match=message):
            optimizer.step()
    adam.assert_same(params, before)
    assert optimizer.state[params[0]]["step"] == 1
