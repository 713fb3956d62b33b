"""Models train as with Gloo when only the backend's name is changed."""

import copy

import pytest
from support import backend, models, ranks
from support.models import needs_dtensor
from support.ranks import dist, torch

if torch.__version__ >= "2.8":
    # Once, and not in each rank.
    import torch.distributed.fsdp
    from opbuilder.comm import RowwiseParallel
    from torch.distributed.tensor import Replicate, Shard, parallel


@pytest.mark.parametrize(
    ("train", "size", "ours"),
    [
        (models.ddp, 2, "all_reduce"),
        (models.ddp, 3, "broadcast"),
        pytest.param(models.fsdp2, 2, "reduce_scatter", marks=needs_dtensor),
        pytest.param(models.hybrid, 4, "all_gather", marks=needs_dtensor),
        pytest.param(models.tensor_parallel, 2, "all_reduce", marks=needs_dtensor),
    ],
)
def test_training_matches_gloo(train, size, ours):
    def watched(_):
        with backend.profiled() as names:
            result = train()
        assert f"opbuilder:{ours}" in names and f"gloo:{ours}" not in names
        return result

    expected, got = ranks.in_group(size, lambda _: train()), backend.run(size, watched)
    # The sum of two has one order.
    assert got == (expected if size == 2 else [pytest.approx(row, abs=1e-6) for row in expected])


def test_powersgd_which_waits_inside_callbacks():
    from torch.distributed.algorithms.ddp_comm_hooks import powerSGD_hook as hook

    def main(_):
        model = torch.nn.parallel.DistributedDataParallel(models.mlp())
        state = hook.PowerSGDState(None, start_powerSGD_iter=2, min_compression_rate=1)
        model.register_comm_hook(state, hook.powerSGD_hook)
        return models.train(model)

    assert backend.run(2, main) == ranks.in_group(2, main)


def fused_calls(function):
    with torch.autograd.profiler.profile() as profile:
        result = function()
    return result, sum("linear_allreduce" in event.name for event in profile.function_events)


@needs_dtensor
@pytest.mark.parametrize("name", ["gloo", "opbuilder"])
def test_our_rowwise_style_trains_as_torchs_does(name):
    def main(_):
        mesh, expected = models.mesh(), models.train(models.mlp(), own_data=False)
        for prepare in (lambda model: model, copy.deepcopy):
            model = prepare(models.split(mesh, RowwiseParallel()))
            got, calls = fused_calls(lambda model=model: models.train(model, own_data=False))
            assert got == pytest.approx(expected, abs=1e-6) and calls >= 3
        assert model[2].weight.placements == (Shard(1),)
        return list(model.state_dict())

    assert ranks.in_group(2, main, backend=name) == [list(models.mlp().state_dict())] * 2


@needs_dtensor
def test_our_rowwise_style_under_fsdp2():
    def trainer(style):
        def main(_):
            mesh = models.mesh(2, 2, mesh_dim_names=("dp", "tp"))
            model = models.fully_sharded(models.split(mesh["tp"], style()), mesh["dp"])
            return models.train(model, own_data=False)

        return main

    expected = ranks.in_group(4, trainer(parallel.RowwiseParallel))
    assert backend.run(4, trainer(RowwiseParallel))[0] == pytest.approx(expected[0], abs=1e-6)


@needs_dtensor
def test_our_rowwise_style_takes_what_torchs_does():
    def outcome(style, make, x, options, autocast):
        torch.manual_seed(0)
        layer = parallel.parallelize_module(make(), models.mesh(), style(**options))
        x = x.clone().requires_grad_(x.is_floating_point())
        with torch.autocast("cpu", enabled=autocast):
            out = layer(x)
        out.square().sum().backward()
        whole = [out, x.grad, *(p.grad for p in layer.parameters())]
        return type(out) is type(layer.weight), [
            t.full_tensor() if hasattr(t, "full_tensor") else t * 1 for t in whole if t is not None
        ]

    def linear(**options):
        return lambda: torch.nn.Linear(8, 6, **options)

    def main(rank):
        x = torch.randn(2, 4, 8, generator=torch.Generator().manual_seed(1))
        own = x.chunk(2, -1)[rank]
        for case in [
            (linear(bias=False), own[0], {}, False),
            (linear(), x, {"input_layouts": Replicate()}, False),
            (linear(), own, {"use_local_output": False}, False),
            (linear(), own, {"output_layouts": Shard(1)}, False),
            (linear(), own, {}, True),
            (linear(dtype=torch.float64), own.double(), {}, False),
            (
                lambda: torch.nn.Embedding(8, 6),
                torch.arange(8),
                {"input_layouts": Replicate()},
                False,
            ),
        ]:
            got, expected = (outcome(s, *case) for s in (RowwiseParallel, parallel.RowwiseParallel))
            limits = {"atol": 0.1, "rtol": 0.05} if case[3] else {}
            torch.testing.assert_close(got, expected, **limits)

        layer = parallel.parallelize_module(linear()(), models.mesh(), RowwiseParallel())
        with pytest.raises(RuntimeError, match=r"no second derivative.\nFix"):
            torch.autograd.grad(layer(own).sum(), layer.weight, create_graph=True)
        return rank

    assert backend.run(2, main) == [0, 1]


@needs_dtensor
def test_our_rowwise_style_compiles_whole():
    def main(_):
        model = models.split(models.mesh(), RowwiseParallel())
        model.compile(backend="aot_eager", fullgraph=True)
        return models.train(model, own_data=False), models.train(models.mlp(), own_data=False)

    for got, expected in backend.run(2, main):
        assert got == pytest.approx(expected, abs=1e-6)


@needs_dtensor
def test_our_rowwise_style_keeps_the_groups_timeout():
    def main(rank):
        group = backend.impatient_group()
        mesh = dist.DeviceMesh.from_group(group, "cpu")
        layer = parallel.parallelize_module(torch.nn.Linear(8, 6), mesh, RowwiseParallel())
        if rank == 0:
            with ranks.raises_within(10, "rank 1 did not answer within 3 s"):
                layer(torch.ones(4))
        dist.barrier()

    assert len(backend.run(2, main)) == 2
