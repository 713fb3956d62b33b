"""Models that are really split over processes: clipped by one norm, as in a single process."""

import copy
import pickle

import pytest
from opbuilder import optim
from support import adam, backend, ranks
from support.ranks import dist, torch
from torch.distributed.fsdp import FullyShardedDataParallel, ShardingStrategy
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel

# With this eps, the size of a step depends on the size of the gradient.
OPTIONS = {"lr": 0.1, "eps": 0.1}
CLIPPED = OPTIONS | {"max_grad_norm": 0.5}
needs_dtensor = pytest.mark.skipif(torch.__version__ < "2.5", reason="needs the public DTensor")
needs_fsdp = pytest.mark.skipif(torch.__version__ < "2.8", reason="needs FSDP over Gloo")


def on_ranks(size, main):
    # What a first step loads is then loaded once for all ranks.
    adam.train(optim.Adam(adam.weights(1)), [0])
    return ranks.in_group(size, main, limit=120)


def network(seed=0):
    torch.manual_seed(seed)
    return torch.nn.Sequential(torch.nn.Linear(6, 9), torch.nn.Tanh(), torch.nn.Linear(9, 3))


def fit(model, optimizer, batches, after_backward=lambda: None):
    for step in range(3):
        optimizer.zero_grad()
        x = torch.randn(4, 5, 6, generator=torch.Generator().manual_seed(step))[batches]
        model(x.to(next(model.parameters()).dtype)).sub(3).square().mean().backward()
        after_backward()
        optimizer.step()
    return list(model.parameters())


def alone(batches, seed=0):
    """The weights and the last norm, by torch in one process."""
    model, norms = network(seed), []
    optimizer = torch.optim.AdamW(model.parameters(), **OPTIONS)

    def clip():
        norms.append(float(torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)))

    return fit(model, optimizer, batches, clip), pytest.approx(norms[-1], rel=1e-5)


@pytest.mark.parametrize("teams", [[[0, 1]], [[0, 2], [1, 3]]], ids=["world", "subgroups"])
def test_zero_redundancy_optimizer(teams):
    def main(rank):
        group, _ = dist.new_subgroups_by_enumeration(teams)
        team = dist.get_process_group_ranks(group)
        model = DistributedDataParallel(network(team[0]), process_group=group)
        zero = ZeroRedundancyOptimizer(model.parameters(), optim.AdamW, group, **CLIPPED)
        weights, norm = alone(team, team[0])
        adam.assert_close(fit(model, zero, [rank]), weights)
        assert float(zero.optim.grad_norm) == norm

    on_ranks(2 * len(teams), main)


def test_zero_with_a_rank_that_is_dealt_nothing_and_with_noise():
    def run(make):
        params = adam.weights(500, 500, dtype=torch.float16)
        optimizer = make(params, stochastic_rounding=True, **CLIPPED)
        return adam.train(optimizer, range(3))

    def main(_):
        sharded = run(lambda params, **o: ZeroRedundancyOptimizer(params, optim.AdamW, **o))
        adam.assert_same(sharded, run(optim.AdamW))

    on_ranks(3, main)


@needs_fsdp
def test_the_first_fsdp():
    def main(rank):
        weights, norm = alone([0, 1, 2, 3])
        pairs = [[0, 1], [2, 3]], [[0, 2], [1, 3]]
        hybrid = tuple(dist.new_subgroups_by_enumeration(teams)[0] for teams in pairs)
        for strategy in ("FULL_SHARD", "SHARD_GRAD_OP", "NO_SHARD", "HYBRID_SHARD"):
            for original in (False, True):
                model = FullyShardedDataParallel(
                    network(),
                    hybrid if strategy == "HYBRID_SHARD" else None,
                    ShardingStrategy[strategy],
                    auto_wrap_policy=lambda **_: True,
                    device_id=torch.device("cpu"),
                    use_orig_params=original,
                )
                optimizer = optim.AdamW(model.parameters(), **CLIPPED)
                fit(model, optimizer, [rank])
                assert float(optimizer.grad_norm) == norm, (strategy, original)
                with FullyShardedDataParallel.summon_full_params(model):
                    adam.assert_close(list(model.parameters()), weights)

    on_ranks(4, main)


@needs_fsdp
@pytest.mark.parametrize("original", [False, True])
def test_shards_of_the_first_fsdp_draw_the_noise_of_the_whole(original):
    def run(wrap):
        torch.manual_seed(0)
        model = wrap(torch.nn.Linear(64, 64, bias=False, dtype=torch.bfloat16))
        optimizer = optim.Adam(model.parameters(), stochastic_rounding=True)
        model(torch.ones(64, dtype=torch.bfloat16)).sum().backward()
        optimizer.step()
        return next(model.parameters()).detach().flatten()

    def main(rank):
        options = {"device_id": torch.device("cpu"), "use_orig_params": original}
        shard = run(lambda model: FullyShardedDataParallel(model, **options))
        adam.assert_same(shard, run(lambda model: model).chunk(2)[rank])

    on_ranks(2, main)


@needs_dtensor
@pytest.mark.parametrize("declared", [False, True], ids=["alone", "in stages"])
def test_dtensors(declared):
    from torch.distributed.tensor import Replicate, Shard, distribute_tensor

    # The second rank's part of the last one is empty.
    plan = [((5, 4), Shard(0)), ((3,), Replicate()), ((1, 2), Shard(0))]
    stages = 1 + declared

    def main(rank):
        mesh = dist.init_device_mesh("cpu", (stages, 2), mesh_dim_names=("stage", "part"))
        wholes = adam.weights(*[shape for shape, _ in plan * stages])
        theirs = torch.optim.AdamW(wholes, **OPTIONS)
        own = wholes[rank // 2 * 3 :][:3]

        def split(tensors):
            pairs = zip(tensors, plan, strict=True)
            return [distribute_tensor(x.detach().clone(), mesh["part"], [p]) for x, (_, p) in pairs]

        params = split(own)
        ours = optim.AdamW(params, **CLIPPED, shard_group=dist.group.WORLD if declared else None)
        for step in range(3):
            adam.give_gradients(wholes, step)
            for param, grad in zip(params, split(whole.grad for whole in own), strict=True):
                param.grad = grad
            torch.nn.utils.clip_grad_norm_(wholes, 0.5)
            ours.step()
            theirs.step()
        adam.assert_close([param.full_tensor() for param in params], own)

    on_ranks(2 * stages, main)


def test_a_dtensor_draws_the_noise_of_the_whole():
    # Its name in every release.
    from torch.distributed._tensor import DeviceMesh, DTensor, Shard

    def run(split):
        param, grad = (split(torch.ones(2, 4096, dtype=torch.bfloat16)) for _ in range(2))
        param.grad = grad
        optim.Adam([param], stochastic_rounding=True).step()
        return param

    def main(rank):
        mesh = DeviceMesh("cpu", [0, 1])
        shard = run(lambda x: DTensor.from_local(x[:1], mesh, [Shard(0)], run_check=False))
        adam.assert_same(shard.to_local()[0], run(lambda x: x)[rank])

    on_ranks(2, main)


def test_plain_ddp_sends_nothing_and_may_step_apart():
    def main(rank):
        model = DistributedDataParallel(network())
        dist.all_reduce = dist.PrefixStore = None
        weights, norm = alone([0, 1])
        optimizer = optim.AdamW(model.parameters(), **CLIPPED)
        adam.assert_close(fit(model, optimizer, [rank]), weights)
        assert float(optimizer.grad_norm) == norm
        with model.no_sync():
            fit(model, optim.AdamW(model.parameters(), **CLIPPED), [rank])

    on_ranks(2, main)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("opbuilder.optim._agreement.PATIENCE", 2.0)


def test_replicas_with_no_wrapper_and_a_rank_that_steps_alone(impatient):
    def main(rank):
        if rank == 0:
            adam.train(optim.AdamW(adam.weights(7), **CLIPPED), range(2))
        dist.barrier()
        model = network()
        optimizer = optim.AdamW(model.parameters(), **CLIPPED)
        adam.assert_close(fit(model, optimizer, [0]), alone([0])[0])

    on_ranks(2, main)


@pytest.mark.parametrize("where", ["beside", "ignored"])
def test_ddp_does_not_vouch_for_a_part_that_it_leaves_alone(impatient, where):
    def main(rank):
        model = network()
        if where == "ignored":
            DistributedDataParallel._set_params_and_buffers_to_ignore_for_model(
                model, ["2.weight", "2.bias"]
            )
            model = DistributedDataParallel(model)
        else:
            model[0] = DistributedDataParallel(model[0])
        with pytest.raises(RuntimeError, match=r"Fix: .*shard_group"):
            fit(model, optim.AdamW(model.parameters(), **CLIPPED), [rank])

    on_ranks(2, main)


def test_ddp_with_an_optimizer_for_each_layer():
    def main(rank):
        model = DistributedDataParallel(network())
        model(torch.full((6,), rank + 1.0)).sum().backward()
        for layer in model.module[::2]:
            optimizer = optim.AdamW(layer.parameters(), **CLIPPED)
            optimizer.step()
            norm = torch.nn.utils.clip_grad_norm_(layer.parameters(), 0.5)
            adam.assert_close(optimizer.grad_norm.float(), norm)

    on_ranks(2, main)


@needs_dtensor
def test_dtensors_on_some_of_the_ranks_may_be_replicas_or_stages(impatient):
    def main(rank):
        from torch.distributed.tensor import DTensor, Shard

        mesh = dist.init_device_mesh("cpu", (2, 2), mesh_dim_names=("other", "part"))["part"]

        def step(value):
            param = DTensor.from_local(torch.ones(2), mesh, [Shard(0)])
            param.grad = param * value
            optimizer = optim.AdamW([param], **CLIPPED)
            optimizer.step()
            return float(optimizer.grad_norm)

        assert step(1.5) == pytest.approx(3)
        dist.barrier()
        try:
            return step(5 + rank // 2)
        except RuntimeError as error:
            return str(error)

    # Each compares with the next, so these are the ranks at the end of a stage.
    assert all("Fix: give the optimizer shard_group" in text for text in on_ranks(4, main)[1::2])


def test_a_split_that_no_wrapper_made_must_be_named(impatient):
    def main(rank):
        wholes = adam.weights(8, 8)
        adam.give_gradients(wholes, 0)
        param, grad = wholes[rank], wholes[rank].grad
        optimizer = optim.AdamW([param], **CLIPPED)
        # As torch.distributed.checkpoint takes, to make the state. It shows nothing.
        param.grad = torch.zeros(8)
        optimizer.step()
        param.grad, before = grad, adam.snapshot(optimizer)
        dist.barrier()
        with pytest.raises(RuntimeError, match=r"whole model(.|\n)*Fix: .*shard_group=False"):
            optimizer.step()
        adam.assert_same(adam.snapshot(optimizer), before)

        whole = torch.cat([param.grad for param in wholes]).norm()
        for group, norm in [(dist.group.WORLD, whole), (False, grad.norm())]:
            optimizer = optim.AdamW([param], **CLIPPED, shard_group=group)
            for twin in (optimizer, copy.deepcopy(optimizer)):
                twin.param_groups[0]["params"][0].grad = grad
                twin.step()
                adam.assert_close(twin.grad_norm.float(), norm)
            assert pickle.loads(pickle.dumps(optimizer)).grad_norm == optimizer.grad_norm

    on_ranks(2, main)


@needs_dtensor
def test_clipping_dtensors_takes_one_collective_for_each_dimension_that_splits():
    from torch.distributed.tensor import Replicate, Shard, distribute_tensor

    def main(_):
        line, square = dist.init_device_mesh("cpu", (4,)), dist.init_device_mesh("cpu", (2, 2))
        rows, columns, whole, counts = Shard(0), Shard(1), Replicate(), []
        for mesh, plan in [
            (line, [[rows], [columns], [whole]]),
            (square, [[whole, rows]] * 3),
            (square, [[rows, columns], [rows, whole], [whole, whole]]),
        ]:
            wholes = adam.weights(*[(5, 6)] * 12)
            adam.give_gradients(wholes, 0)
            params = []
            for x, placements in zip(wholes, plan * 4, strict=True):
                params.append(distribute_tensor(x.detach(), mesh, placements))
                params[-1].grad = distribute_tensor(x.grad.clone(), mesh, placements)
            optimizer = optim.AdamW(params, **CLIPPED)
            with backend.profiled() as names:
                optimizer.step()
            norm = torch.nn.utils.clip_grad_norm_(wholes, 0.5)
            adam.assert_close(optimizer.grad_norm.float(), norm)
            counts.append(len(names))
        return counts

    assert on_ranks(4, main) == [[1, 1, 2]] * 4
