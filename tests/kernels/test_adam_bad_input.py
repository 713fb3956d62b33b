"""What is refused, is refused before any tensor changes."""

import math

import pytest
from opbuilder import optim
from support import adam
from support.adam import DEVICE, torch

BAD_NUMBERS = [
    ("lr", math.nan),
    ("eps", -1e-8),
    ("weight_decay", math.inf),
    ("betas", (1.0, 0.9)),
    ("betas", (0.9, -0.1)),
    ("betas", (0.9,)),
    ("max_grad_norm", 0.0),
]
BAD_ARGUMENTS = [
    ("lr", -1.0),
    ("weight_decay", -1.0),
    ("lr", "0.1"),
    ("lr", torch.ones(2)),
    ("state_dtype", torch.int8),
]
OTHER_DEVICE = "meta" if DEVICE == "cpu" else "cpu"


@pytest.fixture
def optimizer():
    """After a step. The fault goes in its last parameter, behind a good group and a good twin."""
    first, twin, last = adam.weights(*[(6, 4)] * 3)
    optimizer = optim.AdamW([{"params": [first]}, {"params": [twin, last]}])
    adam.train(optimizer, [0])
    optimizer.last = last
    return optimizer


def assert_refused(optimizer, error, message, **arguments):
    first = optimizer.param_groups[0]["params"][0]
    before = first.detach().clone(), {key: x.clone() for key, x in optimizer.state[first].items()}
    with pytest.raises(error, match=message):
        optimizer.step(**arguments)
    adam.assert_same((first.detach(), optimizer.state[first]), before)


@pytest.mark.parametrize("kind", [optim.Adam, optim.AdamW, optim.CPUAdam, optim.FusedAdam])
@pytest.mark.parametrize(
    ("name", "value"),
    [*BAD_NUMBERS, *BAD_ARGUMENTS],
)
def test_a_bad_argument(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(adam.weights(1), **{name: value})
    with pytest.raises(ValueError, match=name):
        kind([{"params": adam.weights(1), name: value}])


def test_an_unknown_or_unsupported_argument():
    with pytest.raises(TypeError, match="max_norm"):
        optim.CPUAdam(adam.weights(1), max_norm=1)
    with pytest.raises(ValueError, match="differentiable=True is not supported"):
        optim.Adam(adam.weights(1), differentiable=True)
    with pytest.raises(TypeError, match="shard_group must be a process group"):
        optim.Adam(adam.weights(1), shard_group=True)


@pytest.mark.parametrize(("name", "value"), BAD_NUMBERS)
def test_a_bad_value_that_was_set_later(optimizer, name, value):
    optimizer.param_groups[1][name] = value
    assert_refused(optimizer, ValueError, name)


def test_a_sparse_gradient(optimizer):
    optimizer.last.grad = optimizer.last.grad.to_sparse()
    assert_refused(optimizer, RuntimeError, "does not support sparse gradients")


def test_a_refused_first_step_leaves_no_state(optimizer):
    optimizer.state.clear()
    optimizer.last.data = optimizer.last.data[:5]
    with pytest.raises(RuntimeError, match=r"shape \[5, 4\], but its gradient has \[6, 4\]"):
        optimizer.step()
    assert not optimizer.state


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda x: x.t(), RuntimeError, r"its exp_avg_sq has \[4, 6\]"),
        (lambda x: x.to(OTHER_DEVICE), RuntimeError, f"its exp_avg_sq is on {OTHER_DEVICE}"),
        (lambda x: x.int(), RuntimeError, "cannot be of type Int"),
        (lambda x: x.half(), RuntimeError, "differ in type"),
        (lambda x: x[:1].expand(6, 4), RuntimeError, "its elements share memory"),
        (lambda x: (x.untyped_storage().resize_(0), x)[1], RuntimeError, "storage was freed"),
        (lambda x: None, TypeError, "no tensor"),
    ],
)
def test_a_moment_that_does_not_fit(optimizer, change, error, message):
    state = optimizer.state[optimizer.last]
    state["exp_avg_sq"] = change(state["exp_avg_sq"])
    assert_refused(optimizer, error, message)


def test_a_parameter_that_cannot_be_written(optimizer):
    with torch.inference_mode():
        frozen = torch.ones(3, device=DEVICE)
    frozen.grad = torch.ones(3, device=DEVICE)
    optimizer.add_param_group({"params": [frozen]})
    assert_refused(optimizer, RuntimeError, "inference mode")


def test_a_copy_that_does_not_fit(optimizer):
    last = optimizer.last
    half = last.detach().half()
    assert_refused(optimizer, RuntimeError, "float16 or bfloat16", copy_to={last: half.float()})
    assert_refused(optimizer, RuntimeError, r"its copy has \[5, 4\]", copy_to={last: half[:5]})
    assert_refused(optimizer, ValueError, "this optimizer's parameters", copy_to={half: half})


def test_lists_that_do_not_fit_the_operator():
    optim.load_ops()
    x, step = torch.ones(3, device=DEVICE), torch.zeros((), device=DEVICE)
    for lists, error, message in [
        ([[x], [x], [x], [], [step], [], [], []], ValueError, "a list of 0"),
        ([[x], [x], [x], [x], [step], [x, x], [], []], ValueError, "a list of 2"),
        ([[x], [x], [x], [x], [step.long()], [], [], []], RuntimeError, "one float32"),
        ([[x], [x], [x], [x], [step], [], [x], []], RuntimeError, "float32 form of a 16-bit"),
    ]:
        with pytest.raises(error, match=message):
            torch.ops.opbuilder.adam_(*lists)
    assert x.tolist() == [1, 1, 1] and step == 0


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda c: c.pop("state"), "no optimizer's checkpoint"),
        (lambda c: c["param_groups"].pop(), "the checkpoint has 1"),
        (lambda c: c["param_groups"][1]["params"].append(3), "but 3 in the checkpoint"),
        (lambda c: c["param_groups"][1].pop("params"), "no optimizer's checkpoint"),
        (lambda c: c["param_groups"][1]._metadata.update(opbuilder_format=2), "has format 2"),
        (lambda c: c["param_groups"][1].update(opbuilder_format=2), "has format 2"),
        (lambda c: c["state"][1].pop("exp_avg"), "no exp_avg for parameter 1"),
        (lambda c: c["state"][1].update(step=-1), "step for parameter 1 is -1"),
        (lambda c: c["state"][1].update(exp_avg=torch.ones(4)), r"in the checkpoint has \(4,\)"),
    ],
)
def test_a_checkpoint_that_does_not_fit(optimizer, damage, message):
    params = adam.weights(*[(6, 4)] * 3)
    other = optim.AdamW([{"params": params[:1]}, {"params": params[1:]}], lr=0.5)
    adam.train(other, [1, 2])
    checkpoint, before = other.state_dict(), adam.snapshot(optimizer)
    damage(checkpoint)
    with pytest.raises(ValueError, match=message):
        optimizer.load_state_dict(checkpoint)
    adam.assert_same(adam.snapshot(optimizer), before)
    assert optimizer.param_groups[0]["lr"] == 1e-3
