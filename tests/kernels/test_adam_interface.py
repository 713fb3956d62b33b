"""The optimizers in the place of torch's and DeepSpeed's, and the operator."""

import copy
import inspect
import pickle

import pytest
from opbuilder import optim
from support import adam
from support.adam import DEVICE, torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

SHAPES = (33, 7), 5000, ()


@pytest.mark.parametrize("name", ["Adam", "AdamW"])
@pytest.mark.parametrize(
    "options", [{}, {"amsgrad": True}, {"maximize": True, "weight_decay": 0.1}]
)
def test_groups_and_a_scheduler_follow_torch(name, options):
    def run(kind):
        params = adam.weights(*SHAPES, 4)
        optimizer = kind([{"params": params[:2]}, {"params": params[2:3], "eps": 0.1}], **options)
        optimizer.add_param_group({"params": params[3], "betas": (0.5, 0.9), "weight_decay": 0.3})
        # It changes beta1 too.
        scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=31)
        for step in range(30):
            optimizer.zero_grad()
            # The first parameter joins late, and the second misses steps.
            adam.give_gradients(params[(step < 3) + (step % 7 == 1) :], step)
            optimizer.step()
            scheduler.step()
        return [{key: value.cpu() for key, value in s.items()} for s in adam.snapshot(optimizer)]

    adam.assert_close(run(getattr(optim, name)), run(getattr(torch.optim, name)))


def test_the_arguments_are_those_of_torch():
    ours = inspect.signature(optim.Adam).parameters
    for name, theirs in inspect.signature(torch.optim.Adam).parameters.items():
        assert (ours[name].default, ours[name].kind) == (theirs.default, theirs.kind)
    defaults = torch.optim.AdamW(adam.weights(1)).defaults
    assert defaults.items() <= optim.AdamW(adam.weights(1)).defaults.items()


@pytest.mark.parametrize("decoupled", [True, False])
@pytest.mark.parametrize("corrected", [True, False])
def test_the_arguments_of_deepspeed_by_position(decoupled, corrected):
    group = {"lr": 0.1, "betas": (0.8, 0.9), "eps": 0.01, "weight_decay": 0.2, "amsgrad": False}
    group |= {"maximize": False, "decoupled_weight_decay": decoupled, "bias_correction": corrected}
    for kind, rest in [
        (optim.CPUAdam, (0.2, False, decoupled)),
        (optim.FusedAdam, (decoupled, 0.2)),
    ]:
        (param,) = adam.weights(50, dtype=torch.float64)
        adam.give_gradients([param], 0)
        expected, _ = adam.reference(param, param.grad, {}, group)
        kind([param], 0.1, corrected, (0.8, 0.9), 0.01, *rest).step()
        torch.testing.assert_close(param.detach().cpu(), expected)


@pytest.mark.parametrize("set_grad_none", [True, False])
def test_fused_adam_clears_gradients_as_it_was_told(set_grad_none):
    optimizer = copy.deepcopy(optim.FusedAdam(adam.weights(3), set_grad_none=set_grad_none))
    (param,) = adam.train(optimizer, [0])
    optimizer.zero_grad()
    assert param.grad is None if set_grad_none else not param.grad.any()


def unusual(kind):
    (base,) = (weight.detach() for weight in adam.weights((4, 6, 5, 400)))
    if kind == "listed twice":
        return [base, torch.ones(3, device=DEVICE), base]
    return {
        "channels last": [base.to(memory_format=torch.channels_last)],
        "column slices": [base[..., :100], base[..., 100:]],
        "overlapping": [base[:3], base[1:], base[2]],
        "complex": [torch.complex(base, -base), torch.complex(base, base).cdouble()[..., ::2]],
        "infinite": [base.masked_fill(base > 1, -torch.inf)],
        "only empty": [base[:0]],
    }[kind]


@pytest.mark.filterwarnings("ignore:optimizer contains a parameter group with duplicate")
@pytest.mark.parametrize(
    "kind",
    [
        "channels last",
        "column slices",
        "overlapping",
        "listed twice",
        "complex",
        "infinite",
        "only empty",
    ],
)
def test_whatever_torchs_plain_adam_updates(kind):
    ours = adam.train(optim.AdamW(unusual(kind), 0.1), range(3))
    adam.assert_close(
        ours, adam.train(torch.optim.AdamW(unusual(kind), 0.1, foreach=False), range(3))
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x.t().contiguous().t(),
        lambda x: x[:1].expand(8, 8),
        lambda x: x.conj(),
        lambda x: x._neg_view(),
    ],
    ids=["transposed", "expanded", "conjugate", "negative"],
)
def test_a_gradient_whose_memory_is_not_its_values(make):
    grad = make(torch.randn(8, 8, dtype=torch.complex64, device=DEVICE))
    params = [torch.ones_like(grad, memory_format=torch.contiguous_format) for _ in range(2)]
    params[0].grad, params[1].grad = grad, torch.empty_like(params[1]).copy_(grad)
    for param in params:
        optim.Adam([param], eps=0.1, max_grad_norm=1.0).step()
    adam.assert_close(*params)


def test_closures_hooks_and_a_tensor_lr():
    (param,) = adam.weights(10)
    optimizer, calls = optim.Adam([param], lr=torch.tensor(0.1, device=DEVICE)), []
    optimizer.register_step_post_hook(lambda *_: calls.append(1))

    def closure():
        optimizer.zero_grad()
        loss = param.square().sum()
        loss.backward()
        return loss.detach()

    with torch.no_grad():
        losses = [optimizer.step(closure) for _ in range(100)]
    assert losses[-1] < losses[0] / 1000 and len(calls) == 100


def test_autograd_notices_the_update():
    (param,) = adam.weights(10)
    loss = param.square().sum()
    adam.train(optim.Adam([param]), [0])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_replaced_tensors_and_options_are_seen():
    def run(kind):
        params = adam.weights(100, 100)
        optimizer = kind(params)
        adam.train(optimizer, range(2))
        params[0].data = params[0].data * 2
        optimizer.state[params[1]]["exp_avg"] = torch.ones_like(params[1])
        adam.train(optimizer, range(2))
        del optimizer.state[params[0]]
        optimizer.param_groups[0]["maximize"] = True
        return adam.train(pickle.loads(pickle.dumps(optimizer)), range(2))

    adam.assert_close(run(optim.Adam), run(torch.optim.Adam))


def test_groups_that_a_wrapper_took_from_torchs_optimizer():
    def run(kind):
        params = adam.weights(100, 100)
        optimizer = kind(params)
        optimizer.param_groups = tuple(torch.optim.Adam(params, lr=0.02).param_groups)
        return adam.train(optimizer, range(3))

    adam.assert_close(run(optim.Adam), run(torch.optim.Adam))


@pytest.mark.parametrize("fused", [None, True])
@pytest.mark.parametrize("unscale_first", [False, True])
def test_grad_scaler_unscales_and_skips_without_counting(unscale_first, fused):
    if not hasattr(torch.amp, "GradScaler"):
        pytest.skip("torch before 2.3 has a GradScaler only for CUDA")

    def run(ours):
        params = adam.weights(*SHAPES)
        options = {"max_grad_norm": 1.0, "fused": fused} if ours else {}
        optimizer = (optim if ours else torch.optim).Adam(params, 0.01, eps=0.01, **options)
        scaler = torch.amp.GradScaler(DEVICE, init_scale=1000.0)
        for step in range(6):
            optimizer.zero_grad()
            scaler.scale(sum(param.square().sum() for param in params)).backward()
            if step in (0, 3):
                params[1].grad[7] = torch.inf
            if unscale_first or not ours:
                scaler.unscale_(optimizer)
            if not ours:
                torch.nn.utils.clip_grad_norm_(params, 1.0)
            scaler.step(optimizer)
            scaler.update()
        assert optimizer.state[params[0]]["step"] == 4
        return params

    adam.assert_close(run(True), run(False))


@pytest.mark.parametrize("split_alike", [True, False], ids=["by the kernels", "by torch"])
def test_a_dtensor_beside_plain_parameters(tmp_path, split_alike):
    sharded = pytest.importorskip("torch.distributed.tensor", reason="needs DTensor")
    if not hasattr(sharded, "DTensor"):
        pytest.skip("needs the public DTensor of torch 2.5")
    store = torch.distributed.FileStore(str(tmp_path / "store"), 1)
    backend = "gloo" if DEVICE == "cpu" else "nccl"
    torch.distributed.init_process_group(backend, store=store, rank=0, world_size=1)
    try:
        mesh = torch.distributed.init_device_mesh(DEVICE, (1,))

        def run(wrap):
            first, second = adam.weights((8, 4), 5)
            params = [wrap(first.detach()), second]
            optimizer = optim.AdamW(params, 0.1, eps=0.01, amsgrad=True, max_grad_norm=1.0)
            for step in range(3):
                adam.give_gradients([first, second], step)
                params[0].grad = wrap(first.grad, split_alike)
                optimizer.step()
                optimizer.load_state_dict(optimizer.state_dict())
            return params

        def distribute(x, split=True):
            place = sharded.Shard(0) if split else sharded.Replicate()
            return sharded.distribute_tensor(x, mesh, [place])

        shard, plain = run(distribute)
        adam.assert_close([shard.full_tensor(), plain], run(lambda x, *_: x))
    finally:
        torch.distributed.destroy_process_group()


def test_a_device_with_no_kernel():
    param = torch.ones(3, device="meta")
    param.grad = torch.ones_like(param)
    optimizer = optim.AdamW([param])
    optimizer.step()
    assert optimizer.state[param]["step"] == 1 and optimizer.state[param]["exp_avg"].is_meta
    optimizer.param_groups[0]["stochastic_rounding"] = True
    with pytest.raises(RuntimeError, match="stochastic_rounding needs a kernel"):
        optimizer.step()


def test_global_hooks_and_the_profiler_see_a_step():
    optimizer, calls = optim.Adam(adam.weights(3)), []
    with register_optimizer_step_pre_hook(lambda *_: calls.append(1)):
        adam.train(optimizer, [0])
    with torch.autograd.profiler.profile() as profile:
        optimizer.step()
    assert calls == [1] and "Optimizer.step#Adam.step" in [e.name for e in profile.function_events]


def test_a_step_allocates_nothing_that_grows():
    params = adam.weights(1 << 20, (64, 64, 8, 8), dtype=torch.bfloat16)
    params[1].data = params[1].data.to(memory_format=torch.channels_last)
    optimizer = optim.AdamW(params, amsgrad=True, master_weights=True, max_grad_norm=1.0)
    adam.train(optimizer, [0])
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        optimizer.step()
    sizes = [e.nbytes() for e in profile.kineto_results.events() if e.name() == "[memory]"]
    assert sizes and max(sizes) <= 8192


@pytest.mark.parametrize("compiled", [False, True])
def test_the_operator_equals_the_optimizer(compiled):
    optim.load_ops()
    params = [param.detach() for param in adam.weights(*SHAPES)]
    adam.give_gradients(params, 0)
    means, squares = ([torch.zeros_like(param) for param in params] for _ in range(2))
    steps = [torch.zeros((), device=DEVICE) for _ in params]

    def step(*lists):
        torch.ops.opbuilder.adam_(*lists, [], [], [], lr=0.1, eps=0.1, max_grad_norm=1.0)

    if compiled and torch.__version__ < "2.5":
        pytest.skip("torch.compile takes operators that write to lists from 2.5 on")
    run = torch.compile(step, backend="aot_eager", fullgraph=True) if compiled else step
    run(params, [param.grad for param in params], means, squares, steps)
    optimizer = optim.Adam(adam.weights(*SHAPES), lr=0.1, eps=0.1, max_grad_norm=1.0)
    adam.assert_same(params, adam.train(optimizer, [0]))
    assert steps[0] == 1
