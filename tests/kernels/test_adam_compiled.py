"""step() under torch.compile: one graph around our operator, and the bits of the plain step."""

import logging
import os

import pytest
from opbuilder import optim
from support import adam
from support.adam import torch

pytestmark = [
    pytest.mark.skipif(torch.__version__ < "2.7", reason="earlier torches break the graph"),
    pytest.mark.filterwarnings("error::UserWarning", "ignore:Skipping serialization"),
]

# Inductor takes half a minute to start, so the envs tier asks for it.
COMPILER = os.environ.get("OPBUILDER_TEST_COMPILER", "aot_eager")
EVERYTHING = {
    "amsgrad": True,
    "master_weights": True,
    "stochastic_rounding": True,
    "state_dtype": torch.bfloat16,
    "max_grad_norm": 0.5,
}


@pytest.fixture(autouse=True)
def nothing_is_logged(caplog):
    torch.compiler.reset()
    logger = logging.getLogger("torch._dynamo")
    logger.addHandler(caplog.handler)
    yield
    logger.removeHandler(caplog.handler)
    records = [r for r in caplog.get_records("call") if r.name.startswith(logger.name)]
    assert not [record.message for record in records if record.levelno >= logging.WARNING]


def make(kind=optim.AdamW, **options):
    """Two groups of mixed types, with a parameter that gets no gradient."""
    first = adam.weights((3, 5), 40, dtype=torch.bfloat16) + adam.weights(7, 2, 9)
    groups = [{"params": first}, {"params": adam.weights(6, seed=1), "weight_decay": 0.5}]
    return kind(groups, lr=0.1, **options)


def train(optimizer, step, steps=range(3), after=lambda: None):
    params = [param for group in optimizer.param_groups for param in group["params"]]
    for number in steps:
        adam.give_gradients(params, number)
        params[3].grad = None
        step()
        after()
    return adam.snapshot(optimizer), optimizer.grad_norm


def recording(graphs):
    def backend(graph, inputs):
        graphs.append([str(node.target) for node in graph.graph.nodes])
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    return backend


@pytest.mark.parametrize(
    ("kind", "options", "calls"),
    [(optim.AdamW, {}, 2), (optim.Adam, EVERYTHING, 4), (optim.FusedAdam, {"max_grad_norm": 1}, 2)],
)
def test_one_graph_from_the_first_step_on(kind, options, calls):
    ours, plain, graphs = make(kind, **options), make(kind, **options), []
    step = torch.compile(ours.step, backend=recording(graphs), fullgraph=True)

    adam.assert_same(train(ours, step), train(plain, plain.step))
    assert [graph.count("opbuilder.adam_") for graph in graphs] == [calls]
    assert ours.state_dict()["param_groups"] == plain.state_dict()["param_groups"]


def test_a_schedule_and_a_checkpoint_need_few_compiles():
    def run(wrap):
        optimizer = make(max_grad_norm=1.0)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 20)
        step = wrap(lambda: optimizer.step())
        train(optimizer, step, range(10), schedule.step)
        optimizer.load_state_dict(adam.saved(optimizer))
        return train(optimizer, step, range(10, 14), schedule.step)

    graphs = []
    adam.assert_same(run(torch.compile(backend=recording(graphs))), run(lambda step: step))
    assert len(graphs) <= 4 and all("opbuilder.adam_" in graph for graph in graphs)


def test_the_usual_one_group():
    ours, plain = (optim.AdamW(adam.weights(3, 4, 5, 6), max_grad_norm=0.5) for _ in range(2))
    step = torch.compile(ours.step, backend="aot_eager", fullgraph=True)
    adam.assert_same(train(ours, step), train(plain, plain.step))


def test_changing_betas_leave_the_graph_before_torch_complains():
    def run(wrap):
        optimizer = make()
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=20)
        return train(optimizer, wrap(lambda: optimizer.step()), range(12), schedule.step)

    adam.assert_same(run(torch.compile(backend="aot_eager")), run(lambda step: step))


def test_with_a_copy_and_another_optimizer():
    def step(optimizer, copy):
        optimizer.step(copy_to={optimizer.param_groups[1]["params"][0]: copy})

    def run(step, lr):
        optimizer, copy = (
            make(**EVERYTHING),
            torch.zeros(6, dtype=torch.float16, device=adam.DEVICE),
        )
        optimizer.param_groups[0]["lr"] = torch.tensor(lr, device=adam.DEVICE)
        return train(optimizer, lambda: step(optimizer, copy)), copy

    compiled = torch.compile(step, backend=COMPILER, fullgraph=True)
    for lr in (0.1, 0.2):
        adam.assert_same(run(compiled, lr), run(step, lr))


def test_what_a_graph_cannot_hold_runs_beside_it():
    def run(wrap):
        (memory,) = adam.weights(10)
        optimizer = optim.Adam([torch.nn.Parameter(part) for part in (memory[:6], memory[4:])])
        step = wrap(optimizer.step)
        for number in range(2):
            adam.give_gradients(optimizer.param_groups[0]["params"], number)
            step()
        optimizer.param_groups[0]["betas"] = (2, 0.5)
        with pytest.raises(ValueError, match="betas must be in"):
            step()
        return memory

    adam.assert_same(run(torch.compile(backend="aot_eager")), run(lambda step: step))
