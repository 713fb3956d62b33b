"""Whatever torch's AdamW loads and goes on from, also through torch.distributed.checkpoint."""

import copy

import pytest
from opbuilder import optim
from support import adam
from support.adam import DEVICE, torch, twins

pytestmark = pytest.mark.filterwarnings("ignore:torch.distributed is (disabled|unavailable)")
KINDS = {
    "plain": optim.AdamW,
    "options": lambda p, **o: optim.AdamW(p, max_grad_norm=1e9, stochastic_rounding=True, **o),
    "CPUAdam": optim.CPUAdam,
    "FusedAdam": optim.FusedAdam,
}


def model_and_optimizer(kind, grouped, **options):
    model = torch.nn.ParameterList(adam.weights((5, 3), 4))
    groups = [{"params": model[0]}, {"params": model[1], "weight_decay": 0.5}]
    return model, kind(groups if grouped else model.parameters(), **options)


@pytest.mark.parametrize("flat", [False, True], ids=["nested", "flat"])
@pytest.mark.parametrize("grouped", [False, True], ids=["one group", "groups"])
@pytest.mark.parametrize("way", ["from torch", "to torch", "to itself"])
@pytest.mark.parametrize("name", KINDS)
def test_through_distributed_checkpoint(tmp_path, name, way, grouped, flat):
    if torch.__version__ < "2.4":
        pytest.skip("needs the distributed checkpoints of torch 2.4")
    import torch.distributed.checkpoint as dcp
    from torch.distributed.checkpoint import state_dict as tools

    options = tools.StateDictOptions(flatten_optimizer_state_dict=flat)
    writer = torch.optim.AdamW if way == "from torch" else KINDS[name]
    reader = torch.optim.AdamW if way == "to torch" else KINDS[name]
    model, first = model_and_optimizer(writer, grouped, lr=0.05, betas=(0.5, 0.8))
    adam.train(first, range(3))
    dcp.save(tools.get_optimizer_state_dict(model, first, options=options), checkpoint_id=tmp_path)

    twin, second = model_and_optimizer(reader, grouped)
    checkpoint = tools.get_optimizer_state_dict(twin, second, options=options)
    dcp.load(checkpoint, checkpoint_id=tmp_path)
    tools.set_optimizer_state_dict(twin, second, checkpoint, options=options)
    twin.load_state_dict(model.state_dict())
    adam.assert_close(adam.train(second, range(3, 6)), adam.train(first, range(3, 6)))
    if name == "options" and way != "to torch":
        assert second.param_groups[0]["max_grad_norm"] == 1e9 and second.grad_norm > 0


def to_the_end_of_a_cycle(optimizer):
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 1e-3, total_steps=100, anneal_strategy="linear"
    )
    for step in range(100):
        adam.train(optimizer, [step])
        scheduler.step()
    assert optimizer.param_groups[0]["lr"] < 0


def in_each_state(**values):
    return lambda optimizer: [state.update(values) for state in optimizer.state.values()]


def in_the_group(**values):
    return lambda optimizer: optimizer.param_groups[0].update(values)


CHANGES = {
    "a negative rate": to_the_end_of_a_cycle,
    "a negative decay": in_the_group(weight_decay=-1e-3),
    "state of the user's": lambda o: o.state.update({"ema": 1, 9: {"x": torch.ones(2)}}),
    "more in each state": in_each_state(ema=[torch.ones(2)], seen=3),
    "a step that is an int": in_each_state(step=7),
    "a step of the user's in the group": in_the_group(step=1000),
    "another optimizer's options": in_the_group(max_grad_norm=-1, state_dtype="fp32"),
    "betas in a list": in_the_group(betas=[0.5, 0.6]),
    "differentiable": in_the_group(differentiable=True, foreach=False),
}


@pytest.mark.parametrize("name", CHANGES)
def test_it_goes_on_as_torchs_does(name):
    writer = torch.optim.AdamW(adam.weights((5, 3), 4), lr=0.1)
    adam.train(writer, range(2))
    CHANGES[name](writer)
    params = writer.param_groups[0]["params"]
    ours, theirs = optim.AdamW(twins(params)), torch.optim.AdamW(twins(params))
    for optimizer in (ours, theirs):
        optimizer.load_state_dict(copy.deepcopy(writer.state_dict()))
        optimizer.load_state_dict(optimizer.state_dict())
    adam.assert_close(adam.train(ours, [2, 3]), adam.train(theirs, [2, 3]))
    states = (optimizer.state_dict()["state"] for optimizer in (ours, theirs))
    torch.testing.assert_close(*states, check_device=False)
    assert ours.state_dict()["param_groups"][0].keys() >= theirs.param_groups[0].keys() - {
        "max_grad_norm",
        "state_dtype",
    }


def test_a_run_of_our_own_may_end_below_zero():
    ours, theirs = (kind(adam.weights(9)) for kind in (optim.AdamW, torch.optim.AdamW))
    for optimizer in (ours, theirs):
        to_the_end_of_a_cycle(optimizer)
    adam.assert_close(adam.train(ours, [0]), adam.train(theirs, [0]))


def test_what_is_not_stepped_need_not_fit():
    writer = torch.optim.AdamW(adam.weights(3, 4))
    adam.train(writer, [0])
    frozen, param = torch.ones(9, device=DEVICE), *adam.weights(4)
    optimizer = optim.AdamW([frozen, param])
    optimizer.load_state_dict(writer.state_dict())
    adam.give_gradients([param], 1)
    optimizer.step()
    assert optimizer.state[frozen]["exp_avg"].shape == (3,) and optimizer.state[param]["step"] == 2


def test_an_option_that_no_step_can_take_may_be_mended_after_the_load():
    optimizer = optim.AdamW(adam.weights(3))
    checkpoint = optimizer.state_dict()
    checkpoint["param_groups"][0]["lr"] = float("nan")
    optimizer.load_state_dict(checkpoint)
    with pytest.raises(ValueError, match="lr must be finite"):
        adam.train(optimizer, [0])
    optimizer.param_groups[0]["lr"] = 0.1
    assert adam.train(optimizer, [0])[0].isfinite().all()
