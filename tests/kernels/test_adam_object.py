"""What can be done with torch's optimizer as an object: copy it, wrap it, fake it, trace it."""

import copy
import pickle

import pytest
from opbuilder import optim
from support import adam
from support.adam import DEVICE, torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.flop_counter import FlopCounterMode

KINDS = [optim.Adam, optim.AdamW, optim.CPUAdam, optim.FusedAdam]
ALL = {"amsgrad": True, "master_weights": True, "stochastic_rounding": True, "max_grad_norm": 1.0}


def mixed():
    return adam.weights((4, 5)) + adam.weights(300, dtype=torch.bfloat16)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_whole_and_apart(kind, clone):
    optimizer = kind(mixed(), fused=True, **ALL)
    adam.train(optimizer, [0])
    twin = clone(optimizer)
    assert twin.grad_norm == optimizer.grad_norm and twin._step_supports_amp_scaling
    assert twin.param_groups[0]["max_grad_norm"] == 1
    for each in (optimizer, twin):
        adam.train(each, [1])
    adam.assert_same(adam.snapshot(twin), adam.snapshot(optimizer))


@pytest.mark.parametrize("kind", [optim.Adam, optim.AdamW])
def test_another_is_made_from_its_defaults_or_its_groups(kind):
    expected = adam.train(kind(mixed(), **ALL), range(2))
    adam.assert_same(adam.train(kind(mixed(), **kind(mixed(), **ALL).defaults), range(2)), expected)
    adam.assert_same(adam.train(kind(kind(mixed(), **ALL).param_groups), range(2)), expected)


def test_a_group_stays_the_callers_dict_and_its_options_can_be_changed():
    group = {"params": adam.weights(5)}
    optimizer = optim.Adam([group], max_grad_norm=1.0)
    group.update(lr=0.0, max_grad_norm=None)
    adam.assert_same(adam.train(optimizer, [0]), adam.weights(5))
    assert optimizer.grad_norm is None


def test_a_subclass_that_forwards_as_lightnings_does_sees_the_norm():
    class Forwarding(optim.Adam):
        def __init__(self, inner):
            self.inner = inner

        def __getattr__(self, name):
            return getattr(self.inner, name)

    optimizer = optim.Adam(mixed(), max_grad_norm=1.0)
    adam.train(optimizer, [0])
    assert Forwarding(optimizer).grad_norm is optimizer.grad_norm


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fused", [None, False, True])
def test_it_claims_to_unscale_only_where_torchs_does(kind, fused):
    """Lightning reads this, and then neither unscales for its hooks nor clips."""
    claim = getattr(kind(mixed(), fused=fused), "_step_supports_amp_scaling", False)
    assert claim == bool(fused)


def test_float16_gradients_which_grad_scaler_cannot_unscale():
    if not hasattr(torch.amp, "GradScaler"):
        pytest.skip("torch before 2.3 has a GradScaler only for CUDA")
    (param,) = adam.weights(5, dtype=torch.float16)
    optimizer = optim.Adam([param], master_weights=True)
    scaler = torch.amp.GradScaler(DEVICE, init_scale=8.0)
    scaler.scale(param.sum()).backward()
    scaler.step(optimizer)
    assert optimizer.state[param]["exp_avg"].tolist() == pytest.approx([0.1] * 5)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("options", [{}, ALL], ids=["plain", "options"])
def test_fake_tensors(device, options):
    can_fake = torch.backends.cuda.is_built() and torch.__version__ >= "2.5"
    if device == "cuda" and not (can_fake or DEVICE == "cuda"):
        pytest.skip("needs a GPU, or a CUDA torch from 2.5 on, which can fake one")
    with FakeTensorMode():
        params = [torch.empty(1 << 40, dtype=torch.bfloat16, device=device)]
        optimizer = optim.AdamW(params, **options)
        params[0].grad = torch.empty_like(params[0])
        optimizer.step()
        optimizer.load_state_dict(optimizer.state_dict())
        optimizer.param_groups[0]["lr"] = torch.empty((), device=device)
        optimizer.step()
    mean = optimizer.state[params[0]]["exp_avg"]
    assert (mean.shape, mean.dtype, mean.device.type) == ((1 << 40,), torch.float32, device)
    assert (optimizer.grad_norm is not None) == bool(options)


def test_a_fake_step_leaves_real_tensors_alone():
    optimizer = optim.AdamW(mixed(), **ALL)
    adam.train(optimizer, [0])
    before = adam.snapshot(optimizer)
    with FakeTensorMode(allow_non_fake_inputs=True):
        optimizer.step()
    adam.assert_same(adam.snapshot(optimizer), before)


@pytest.mark.parametrize("way", ["make_fx", "compile", "watched"])
def test_a_traced_step_is_the_step(way):
    if way == "make_fx" and torch.__version__ < "2.5":
        pytest.skip("make_fx takes operators that write to lists from 2.5 on")
    ours, expected = (optim.AdamW(mixed(), **ALL | {"max_grad_norm": 1e9}) for _ in range(2))
    for optimizer in (ours, expected):
        adam.train(optimizer, [0])
    if way == "make_fx":
        make_fx(lambda: ours.step())()()
    elif way == "compile":
        step = torch.compile(ours.step, backend="eager")
        step(), step()
    else:
        with FlopCounterMode(display=False):
            ours.step(), ours.step()
    expected.step(), expected.step()
    adam.assert_same(adam.snapshot(ours), adam.snapshot(expected))
