"""Checkpoints: our own, stored ones, torch's both ways, and DeepSpeed's."""

import copy
from pathlib import Path

import pytest
from opbuilder import optim
from support import adam
from support.adam import DEVICE, SAFE, saved, torch, twins

STORED = Path(__file__).with_name("checkpoints")
SHAPES = (33, 7), 70, ()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (optim.Adam, {"weight_decay": 0.1, "amsgrad": True}),
        (optim.AdamW, {"master_weights": True, "max_grad_norm": 1.0}),
        (optim.FusedAdam, {"stochastic_rounding": True, "state_dtype": torch.bfloat16}),
        (optim.CPUAdam, {"fp32_optimizer_states": False, "adamw_mode": False, "weight_decay": 0.1}),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one_bit_for_bit(kind, options):
    params = [p for dtype in adam.FLOATS for p in adam.weights(*SHAPES, 20_000, dtype=dtype)]
    unbroken = kind(params, lr=0.01, **options)
    adam.train(unbroken, range(5))
    # The options come from the checkpoint too.
    resumed = kind(twins(params))
    resumed.load_state_dict(saved(unbroken))
    for optimizer in (unbroken, resumed):
        adam.train(optimizer, range(5, 10))
    adam.assert_same(adam.snapshot(resumed), adam.snapshot(unbroken))


@pytest.mark.parametrize("name", ["Adam", "AdamW"])
@pytest.mark.parametrize("order", [(optim, torch.optim), (torch.optim, optim)], ids=["to", "from"])
def test_to_and_from_torch(name, order):
    writer, reader = (getattr(module, name) for module in order)
    first = writer(adam.weights(*SHAPES), lr=0.01, weight_decay=0.1, amsgrad=True)
    second = reader(twins(adam.train(first, range(5))))
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    adam.assert_close(adam.train(second, range(5, 10)), adam.train(first, range(5, 10)))


def test_torchs_16_bit_state_is_widened_laid_out_again_and_given_a_master():
    theirs = torch.optim.Adam(adam.weights((4, 3, 2, 2), dtype=torch.bfloat16))
    (param,) = twins(adam.train(theirs, range(3)))
    param.data = param.data.to(memory_format=torch.channels_last)
    ours = optim.Adam([param], master_weights=True)
    ours.load_state_dict(theirs.state_dict())
    state, (old,) = ours.state[param], theirs.state.values()
    adam.assert_same(state["exp_avg"], old["exp_avg"].float())
    assert state["exp_avg"].stride() == param.stride()
    adam.train(ours, [3])
    assert torch.equal(ours.state[param]["master_param"].bfloat16(), param)
    assert (ours.state[param]["step"], old["step"]) == (4, 3)


def test_load_hooks_see_the_whole_checkpoint_and_the_loaded_state():
    first, second = (optim.Adam(adam.weights(3, 3)) for _ in range(2))
    adam.train(first, [0])
    seen = []
    second.register_load_state_dict_pre_hook(lambda _, c: {**c, "state": {0: c["state"][1]}})
    second.register_load_state_dict_post_hook(lambda o: seen.append(len(o.state)))
    for _ in range(2):
        second.load_state_dict(first.state_dict())
    assert seen == [1, 1]
    adam.assert_same(*(adam.snapshot(o)[i]["exp_avg"] for o, i in [(first, 1), (second, 0)]))


@pytest.mark.parametrize("name", ["format_1", "deepspeed_cpu_adam", "deepspeed_fused_adam"])
def test_a_stored_checkpoint_goes_on_as_its_writer_did(name):
    """Each file has a checkpoint, its weights, and the gradients and weights of the next step.

    They are never written again: a new format adds a file.
    """
    stored = torch.load(STORED / f"{name}.pt", weights_only=SAFE)
    params = twins(stored["weights"])
    optimizer = optim.CPUAdam(params)
    optimizer.load_state_dict(stored["checkpoint"])
    for param, grad in zip(params, stored["next_gradients"], strict=True):
        param.grad = grad.to(DEVICE)
    optimizer.step()
    adam.assert_close([param.detach().cpu() for param in params], stored["next_weights"])


def test_a_count_that_is_kept_in_the_group_as_apex_does():
    unbroken = optim.FusedAdam(adam.weights(*SHAPES), lr=0.01)
    params = adam.train(unbroken, range(5))
    group = {"lr": 0.01, "bias_correction": True, "betas": (0.9, 0.999), "eps": 1e-8}
    group |= {"weight_decay": 0.0, "step": 5, "params": [0, 1, 2]}
    state = {
        i: {key: unbroken.state[param][key] for key in ("exp_avg", "exp_avg_sq")}
        for i, param in enumerate(params)
    }
    resumed = optim.FusedAdam(twins(params))
    resumed.load_state_dict({"state": state, "param_groups": [group]})
    adam.assert_same(adam.train(resumed, [5]), adam.train(unbroken, [5]))


@pytest.mark.parametrize("name", ["Adam", "AdamW", "CPUAdam", "FusedAdam"])
def test_a_checkpoint_of_the_first_release_opens_whole_and_goes_on_bit_for_bit(name):
    """As above, with every class and kind of state, and with three more steps."""
    stored = torch.load(STORED / "format_1_all.pt", weights_only=SAFE)[name]
    written, params = stored["checkpoint"], iter(twins(stored["weights"]))
    groups = [{"params": [next(params) for _ in g["params"]]} for g in written["param_groups"]]
    optimizer = getattr(optim, name)(groups)
    optimizer.load_state_dict(written)
    # Once more as this release writes it.
    optimizer.load_state_dict(saved(optimizer))

    for group, old in zip(optimizer.param_groups, written["param_groups"], strict=True):
        keys = old.keys() - {"params", "opbuilder_format"}
        assert {key: group[key] for key in keys} == {key: old[key] for key in keys}
    adam.assert_same(saved(optimizer)["state"], written["state"])
    params = [param for group in optimizer.param_groups for param in group["params"]]
    for grads in stored["gradients"]:
        for param, grad in zip(params, grads, strict=True):
            param.grad = grad.to(DEVICE)
        optimizer.step()
    actual = [param.detach().cpu() for param in params], saved(optimizer)["state"]
    expected = stored["last_weights"], stored["last_state"]
    if DEVICE == "cpu":
        adam.assert_same(actual, expected)
    else:
        torch.testing.assert_close(actual, expected, rtol=0.02, atol=1e-3)


def test_a_tensor_lr_stays_the_optimizers_own_and_takes_the_loaded_value():
    def make(lr):
        first, last = adam.weights(3, 3)
        return optim.Adam([{"params": first}, {"params": last}], lr=lr)

    lr = torch.tensor(0.5, device=DEVICE)
    optimizer = make(lr)
    own = optimizer.state_dict()
    for rate in (0.25, torch.tensor(0.25, dtype=torch.float64)):
        optimizer.load_state_dict(saved(make(rate)))
        assert all(group["lr"] is lr for group in optimizer.param_groups) and lr == 0.25
        optimizer.load_state_dict(own)
        assert lr == 0.5
    apart = saved(optimizer)
    apart["param_groups"][1]["lr"] = 2.0
    optimizer.load_state_dict(apart)
    rates = [group["lr"] for group in optimizer.param_groups]
    assert rates == [0.5, 2] and rates[0] is lr and rates[1].device == lr.device
