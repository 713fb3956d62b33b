"""Adam's results against float64, over sizes, layouts, dtypes and options."""

import random

import pytest
from opbuilder.optim import Adam, AdamW, CPUAdam
from support import adam
from support.adam import DEVICE, FLOATS, HALVES, LAYOUTS, torch


def assert_rounds_to(actual, exact, ulps):
    """Within that many units in the last place of its type, after float32 or float64 arithmetic."""
    info = torch.finfo(actual.dtype)
    noise = 1e-12 if actual.dtype == torch.float64 else 2e-6
    allowed = (ulps * info.eps + noise) * exact.abs() + ulps * info.eps * info.tiny + noise
    assert bool(((actual.detach().cpu().double() - exact).abs() <= allowed).all())


@pytest.mark.parametrize("seed", range(60))
def test_each_step_of_a_random_optimizer_is_the_float64_one_rounded(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)

    def tensor(shape, dtype):
        return adam.laid_out(torch.randn(shape).to(dtype), rng.choice(LAYOUTS[:1] * 3 + LAYOUTS))

    groups = [
        {
            "params": [tensor(adam.random_shape(rng), rng.choice(FLOATS)) for _ in range(6)],
            "lr": rng.choice([0.0, 1e-3, 0.1]),
            "betas": (rng.choice([0.0, 0.9]), rng.choice([0.0, 0.95, 0.999])),
            "eps": rng.choice([0.01, 0.1]),
            "weight_decay": rng.choice([0, 0.1]),
            "state_dtype": rng.choice([None, None, None, *FLOATS]),
        }
        | {
            switch: rng.random() < 0.3
            for switch in ("amsgrad", "maximize", "master_weights", "stochastic_rounding")
        }
        | {switch: rng.random() < 0.7 for switch in ("decoupled_weight_decay", "bias_correction")}
        for _ in range(rng.randrange(1, 4))
    ]
    optimizer = Adam(groups)
    pairs = [(param, group) for group in groups for param in group["params"]]
    copies = {p: tensor(p.shape, rng.choice(HALVES)) for p, _ in pairs if rng.random() < 0.2}
    for _ in range(4):
        expected = {}
        for param, group in pairs:
            param.grad = tensor(param.shape, param.dtype) if rng.random() < 0.9 else None
            state = optimizer.state.get(param, {})
            if param.grad is not None:
                weight = state.get("master_param", param)
                expected[param] = (
                    param.grad.clone(),
                    adam.reference(weight, param.grad, state, group),
                )
        before = adam.snapshot(optimizer)
        optimizer.step(copy_to=copies)

        for (param, group), old, new in zip(pairs, before, adam.snapshot(optimizer), strict=True):
            assert adam.canaries_are_alive(param)
            if param.grad is None:
                adam.assert_same(new, old)
                continue
            grad, (weight, state) = expected[param]
            ulps = 1 if group["stochastic_rounding"] else 0.5
            assert torch.equal(param.grad, grad)
            assert float(new["step"]) == state.pop("step")
            assert_rounds_to(param, weight, ulps)
            for key, exact in state.items():
                assert_rounds_to(new[key], exact, ulps)
            assert ("master_param" in new) == (group["master_weights"] and param.dtype in HALVES)
            if "master_param" in new:
                assert_rounds_to(new["master_param"], weight, 0.5)
                assert torch.equal(new["master_param"].to(param.dtype), param)
            if param in copies:
                assert torch.equal(copies[param], param.to(copies[param].dtype))
                assert adam.canaries_are_alive(copies[param])


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(torch.float64, 1e-12), (torch.float32, 2e-5), (torch.bfloat16, 2e-5), (torch.float16, 2e-5)],
)
def test_a_thousand_steps_stay_with_float64(dtype, tolerance):
    (param,) = adam.weights(301, dtype=dtype)
    optimizer = AdamW([param], amsgrad=dtype == torch.float16, master_weights=True)
    weight, state = param.detach().clone(), {}
    for step in range(1000):
        adam.give_gradients([param], step)
        weight, state = adam.reference(weight, param.grad, state, optimizer.param_groups[0])
        optimizer.step()
    ours = optimizer.state[param].get("master_param", param).detach().cpu().double()
    torch.testing.assert_close(ours, weight, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("layout", ["contiguous", "odd offset"])
def test_every_short_length_equals_the_start_of_a_long_one(dtype, layout):
    values, grads = torch.randn(2, 256).to(dtype)
    params = [adam.laid_out(values[:n], layout) for n in [0, *range(131), 256, 0]]
    for param in params:
        param.grad = adam.laid_out(grads[: len(param)], layout)
    optimizer = AdamW(params, lr=0.1, state_dtype=dtype)
    optimizer.step()
    assert not torch.equal(params[-2].cpu(), values)
    for param in params:
        assert torch.equal(param, params[-2][: len(param)])
        assert adam.canaries_are_alive(param)
        assert optimizer.state[param]["step"] == 1


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("state_dtype", [None, torch.bfloat16])
def test_many_tensors_equal_one_launch_on_them_joined(dtype, state_dtype):
    (whole,) = adam.train(
        Adam(adam.weights((700, 40), dtype=dtype), 0.1, state_dtype=state_dtype), [0]
    )
    rows = list(adam.weights((700, 40), dtype=dtype)[0].detach())
    for row, grad in zip(rows, whole.grad, strict=True):
        row.grad = grad
    Adam(rows, 0.1, state_dtype=state_dtype).step()
    assert torch.equal(torch.stack(rows), whole)


def test_more_tensors_than_one_launch_holds():
    shapes = [(n % 37,) for n in range(4500)]
    ours, theirs = adam.weights(*shapes), adam.weights(*shapes)
    optimizer = Adam(ours, eps=1e-2, max_grad_norm=1.0)
    adam.train(optimizer, [0])
    adam.give_gradients(theirs, 0)
    norm = torch.nn.utils.clip_grad_norm_(theirs, 1.0)
    torch.optim.Adam(theirs, eps=1e-2).step()
    adam.assert_close(torch.cat(ours), torch.cat(theirs))
    adam.assert_close(optimizer.grad_norm.float(), norm)
    assert {float(state["step"]) for state in optimizer.state.values()} == {1}


@pytest.mark.parametrize("dtype", HALVES)
def test_copies_round_as_torch_does_at_every_tie_and_edge(dtype):
    exact = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype).float()
    ties = (exact[:-1] / 2 + exact[1:] / 2).nan_to_num(65520, 65520, -65520)
    odd_nan = torch.tensor([2**31 - 1, -1], dtype=torch.int32).view(torch.float32)
    values = torch.cat(
        [exact, ties, ties.nextafter(exact[1:]), ties.nextafter(exact[:-1]), odd_nan]
    )
    for layout in ("contiguous", "odd offset"):
        param = adam.laid_out(values, layout)
        param.grad, copy = torch.zeros_like(param), torch.empty_like(param, dtype=dtype)
        Adam([param]).step(copy_to={param: copy})
        adam.assert_same(copy.cpu(), values.to(dtype))


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("options", [{}, {"stochastic_rounding": True}, {"master_weights": True}])
def test_every_16_bit_value_survives_a_step_of_nothing(dtype, options):
    values = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
    param = values.to(DEVICE, copy=True)
    param.grad = torch.zeros_like(param)
    Adam([param], **options).step()
    adam.assert_same(param.cpu(), values)


@pytest.mark.parametrize(
    ("dtype", "start", "lr"),
    [(torch.bfloat16, 1.5, 1e-4), (torch.float16, -1.5, 1e-5), (torch.float16, 2**-16, 2**-29)],
    ids=["bfloat16", "float16", "subnormal float16"],
)
def test_updates_below_one_ulp_are_right_on_average(dtype, start, lr):
    def moved(**options):
        params = [torch.full([50_000], start, dtype=dtype, device=DEVICE) for _ in range(2)]
        optimizer = Adam(params, lr=lr, **options)
        for param in params:
            param.grad = torch.ones_like(param)
        for _ in range(100):
            optimizer.step()
        return [(start - param.double()) / (100 * lr) for param in params]

    assert not moved()[0].any()
    first, second = moved(stochastic_rounding=True)
    assert float(first.mean()) == pytest.approx(1, abs=0.02)
    # Neither neighbours nor other parameters share noise.
    for pair in ([first[1:], first[:-1]], [first, second]):
        assert abs(float(torch.corrcoef(torch.stack(pair))[0, 1])) < 0.03


def test_stochastic_rounding_lets_a_bfloat16_second_moment_decay():
    param = torch.zeros(20_000, dtype=torch.bfloat16, device=DEVICE)
    optimizer = CPUAdam([param], fp32_optimizer_states=False, stochastic_rounding=True)
    param.grad = torch.ones_like(param)
    for _ in range(301):
        optimizer.step()
        param.grad.zero_()
    square = optimizer.state[param]["exp_avg_sq"]
    assert square.dtype == torch.bfloat16
    assert float(square.double().mean()) == pytest.approx(1e-3 * 0.999**300, rel=0.005)


@pytest.mark.parametrize("dtype", HALVES)
def test_a_weight_that_was_written_beats_its_master(dtype):
    (param,) = adam.weights(100, dtype=dtype)
    optimizer = Adam([param], master_weights=True)
    adam.train(optimizer, range(3))
    master = optimizer.state[param]["master_param"]
    expected = master.clone()
    param.data[::3] = expected[::3] = 7
    optimizer.param_groups[0]["lr"] = 0
    optimizer.step()
    assert torch.equal(master, expected) and not torch.equal(master, param.float())


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("limit", [0.5, 1e6])
def test_clipping_is_over_all_groups_that_ask_for_it(dtype, limit):
    params = adam.weights((300, 70), 100_001, (5, 5), 9, dtype=dtype)
    adam.give_gradients(params, 0)
    params[2].grad = adam.laid_out(params[2].grad, "strided")
    groups = [{"params": params[:1]}, {"params": params[1:3]}]
    optimizer = Adam([*groups, {"params": params[3:], "max_grad_norm": None}], max_grad_norm=limit)
    optimizer.step()
    norm = float(torch.cat([param.grad.double().flatten() for param in params[:3]]).norm())
    assert float(optimizer.grad_norm) == pytest.approx(norm, rel=1e-6)
    for param, factor in zip(params, [min(1, limit / (norm + 1e-6))] * 3 + [1], strict=True):
        mean = optimizer.state[param]["exp_avg"].double()
        torch.testing.assert_close(mean, 0.1 * factor * param.grad.double(), rtol=2e-6, atol=0)


def test_results_do_not_depend_on_the_thread_count():
    def run(threads):
        params = adam.weights(500_001, 7, (300, 300)) + adam.weights(200_003, dtype=torch.bfloat16)
        optimizer = AdamW(params, max_grad_norm=1.0, stochastic_rounding=True)
        with adam.threads(threads):
            adam.train(optimizer, range(3))
        return adam.snapshot(optimizer), optimizer.grad_norm

    for threads in (2, 3, 7):
        adam.assert_same(run(threads), run(1))
