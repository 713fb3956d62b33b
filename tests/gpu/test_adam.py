"""Adam on a real GPU: the tests of tests/kernels again, and what only a GPU has."""

import shutil
import sys

import pytest
import torch
from opbuilder import optim
from support import adam
from support.project import ROOT, run, with_sources

NAMES = ["numerics", "noise", "interface", "object", "bad_input", "checkpoints"]
NAMES += ["torch_checkpoints", "compiled", "many"]
FILES = [f"test_adam_{name}.py" for name in NAMES]


@pytest.fixture(autouse=True)
def on_the_gpu(monkeypatch):
    assert torch.cuda.is_available(), "the gpu tier needs a GPU"
    monkeypatch.setattr(adam, "DEVICE", "cuda")
    optim.load_ops()


def run_tests(name, *options, wrapper=(), **variables):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", name, *options]
    env = with_sources(OPBUILDER_TEST_DEVICE="cuda", **variables)
    return run(*wrapper, *command, env=env, cwd=ROOT / "tests/kernels")


@pytest.mark.parametrize("name", FILES)
def test_all_that_holds_on_the_cpu(name):
    run_tests(name).ok(" passed")


@pytest.mark.parametrize(
    ("tool", "name", "cases"),
    [
        ("memcheck", FILES[0], "clipping or short_length or one_launch or random_optimizer"),
        ("memcheck", FILES[1], "unsharded"),
        # Only the norm uses shared memory and a workspace.
        ("racecheck", FILES[0], "clipping and 0.5"),
        ("initcheck", FILES[0], "clipping and 0.5"),
    ],
    ids=["memcheck", "memcheck of shards", "racecheck", "initcheck"],
)
def test_under_compute_sanitizer(tool, name, cases):
    sanitizer = shutil.which("compute-sanitizer")
    assert sanitizer, "the gpu tier needs compute-sanitizer"
    wrapper = [sanitizer, f"--tool={tool}", "--error-exitcode=1"]
    if tool != "initcheck":  # Which must see torch's kernels write.
        wrapper += ["--kernel-name", "kns=opbuilder"]
    result = run_tests(name, "-k", cases, wrapper=wrapper, PYTORCH_NO_CUDA_MEMORY_CACHING="1")
    result.ok(" passed", "0 errors")


def mixed(**options):
    params = [p for dtype in adam.FLOATS for p in adam.weights(*[5000, (3, 7)] * 60, dtype=dtype)]
    optimizer = optim.AdamW(params, max_grad_norm=1.0, stochastic_rounding=True, **options)
    return optimizer, adam.train(optimizer, [0])


def test_a_replayed_graph_equals_eager_steps():
    (eager, _), (graphed, params) = (mixed(lr=torch.tensor(0.1).cuda()) for _ in range(2))
    for optimizer in (eager, graphed):
        optimizer.grad_scale, optimizer.found_inf = torch.tensor([4.0, 0.0]).cuda()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        graphed.step()
    for step in range(1, 6):
        for optimizer in (eager, graphed):
            optimizer.param_groups[0]["lr"].mul_(0.5)
            optimizer.found_inf.fill_(step == 3)
        for ours, theirs in zip(params, adam.train(eager, [step]), strict=True):
            ours.grad.copy_(theirs.grad)
        graph.replay()
    adam.assert_same(adam.snapshot(graphed), adam.snapshot(eager))
    assert graphed.state[params[0]]["step"] == 5 and graphed.grad_norm == eager.grad_norm


@pytest.mark.parametrize("given", [True, False], ids=["given a tensor", "given a float"])
def test_a_replay_follows_a_tensor_lr_that_was_loaded_from_the_cpu(given):
    writer, _ = mixed(lr=torch.tensor(0.1).cuda())
    lr = torch.tensor(0.5).cuda() if given else 0.5
    optimizer, params = mixed(lr=lr)
    optimizer.load_state_dict(adam.saved(writer))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        optimizer.step()
    before = [param.detach().clone() for param in params]
    lr = lr if given else optimizer.param_groups[0]["lr"]
    lr.fill_(0)
    graph.replay()
    adam.assert_same(params, before)
    lr.fill_(0.1)
    graph.replay()
    assert not torch.equal(params[0], before[0])


@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_capturing_the_first_step_is_refused():
    params = adam.weights(3)
    adam.give_gradients(params, 0)
    optimizer = optim.Adam(params)
    with (
        pytest.raises(RuntimeError, match="before the capture"),
        torch.cuda.graph(torch.cuda.CUDAGraph()),
    ):
        optimizer.step()


def test_a_step_runs_on_the_current_stream_and_never_waits_for_it():
    (expected, _), (optimizer, params) = mixed(), mixed()
    expected.step()
    grads = [param.grad.clone() for param in params]
    optimizer.zero_grad(set_to_none=False)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(2 * 10**9)
        for param, grad in zip(params, grads, strict=True):
            param.grad.copy_(grad)
        optimizer.step()
        assert not torch.cuda.current_stream().query()
    torch.cuda.synchronize()
    adam.assert_same(adam.snapshot(optimizer), adam.snapshot(expected))


def test_few_launches():
    optimizer = optim.AdamW(adam.weights(*[64] * 2000))
    adam.train(optimizer, [0])
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        optimizer.step()
        torch.cuda.synchronize()
    kernels = [event for event in profile.events() if "opbuilder::adam" in event.name]
    assert 0 < len(kernels) <= (5 if int(torch.version.cuda.split(".")[0]) >= 13 else 33)


def test_cpu_and_gpu_parameters_share_one_norm_and_a_pinned_copy_is_written():
    expected = adam.train(optim.Adam(adam.weights(9000, 9000), eps=0.1, max_grad_norm=1.0), [0])
    params = adam.weights(9000, 9000)
    params[0] = params[0].detach().cpu()
    pinned = torch.empty(9000, dtype=torch.bfloat16).pin_memory()
    adam.give_gradients(params, 0)
    optim.Adam(params, eps=0.1, max_grad_norm=1.0).step(copy_to={params[0]: pinned})
    adam.assert_close([param.cuda() for param in params], expected)
    assert torch.equal(pinned, params[0].bfloat16())


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_more_than_2_to_the_31_elements(device):
    """It needs 20 GB on each device."""
    size = 2**31 + 8197
    param = torch.ones(size, dtype=torch.bfloat16, device=device)
    param.grad = torch.ones_like(param)
    param.grad[-3:] = -(2**14)
    optimizer = optim.Adam([param], lr=0.5, state_dtype=torch.bfloat16, max_grad_norm=1e4)
    optimizer.step()
    assert float(optimizer.grad_norm) == pytest.approx((size - 3 + 3 * 2**28) ** 0.5, rel=1e-6)
    assert all(bool((part == 0.5).all()) for part in param[:-3].split(2**28))
    assert param[-3:].tolist() == [1.5] * 3
