"""The CUDA kernels of other people's packages, each against reference code.

Run it on a GPU, where the packages are installed: pytest tests/others/kernels.py -k NAME
"""

import pytest
import torch
from torch.testing import assert_close

LOOSE = {"rtol": 2e-3, "atol": 2e-3}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False


def random(*shape, **options):
    return torch.randn(*shape, device="cuda", **options)


def check(kernel, reference, *inputs, **tolerance):
    """The result, and the gradient of each input."""
    results = []
    for function in kernel, reference:
        leaves = [tensor.detach().clone().requires_grad_() for tensor in inputs]
        result = function(*leaves)
        weights = torch.linspace(-1, 1, result.numel()).to(result).view_as(result)
        results.append((result, *torch.autograd.grad(result, leaves, weights)))
    assert_close(*results, **(tolerance or LOOSE))


def on_the_cpu(function):
    return lambda *inputs: function(*(tensor.cpu() for tensor in inputs)).cuda()


@pytest.mark.parametrize("name", ["soft_rank", "soft_sort"])
def test_torchsort(name):
    import torchsort

    function = getattr(torchsort, name)
    check(function, on_the_cpu(function), random(8, 30, dtype=torch.float64))


def test_deepspeed():
    from deepspeed.ops.adam import FusedAdam
    from deepspeed.ops.op_builder import FusedAdamBuilder

    assert "fused_adam_op" in FusedAdamBuilder().load().__file__, "it was compiled on first use"
    ours = random(10_000).requires_grad_()
    theirs = ours.detach().clone().requires_grad_()
    optimizers = FusedAdam([ours], weight_decay=0.1), torch.optim.AdamW([theirs], weight_decay=0.1)
    for _ in range(5):
        ours.grad = random(10_000)
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert_close(ours, theirs)


def test_sam2():
    import numpy
    from sam2.utils.misc import get_connected_components
    from scipy import ndimage

    mask = random(1, 1, 64, 64) > 0.5
    _, areas = get_connected_components(mask)
    labels, _ = ndimage.label(mask[0, 0].cpu().numpy(), numpy.ones((3, 3)))
    expected = numpy.bincount(labels.ravel())[labels] * (labels > 0)
    assert areas[0, 0].tolist() == expected.tolist()


def test_causal_conv1d():
    from causal_conv1d.causal_conv1d_interface import causal_conv1d_fn, causal_conv1d_ref

    check(
        lambda *inputs: causal_conv1d_fn(*inputs, activation="silu"),
        lambda *inputs: causal_conv1d_ref(*inputs, activation="silu"),
        *(random(2, 64, 151), random(64, 4), random(64)),
    )


@pytest.mark.parametrize("name", ["max", "min"])
def test_torch_scatter(name):
    import torch_scatter

    index = torch.arange(1000, device="cuda") // 20
    starts = torch.arange(0, 1001, 20, device="cuda")
    for kernel in (
        lambda x: torch_scatter.scatter(x, index, reduce=name),
        lambda x: torch_scatter.segment_coo(x, index, reduce=name),
        lambda x: torch_scatter.segment_csr(x, starts, reduce=name),
    ):
        check(kernel, lambda x: getattr(x.view(50, 20), f"a{name}")(1), random(1000))


def test_torch_cluster():
    import torch_cluster

    points, queries = random(300, 3), random(40, 3)
    distances = (queries[:, None] - points).norm(dim=2)
    nearest = torch_cluster.knn(points, queries, 5)[1].view(40, 5)
    assert_close(nearest.sort().values, distances.topk(5, largest=False).indices.sort().values)
    within = torch_cluster.radius(points, queries, 0.7, max_num_neighbors=300)
    assert sorted(within.T.tolist()) == (distances < 0.7).nonzero().tolist()
    farthest = [torch_cluster.fps(x, ratio=0.1, random_start=False) for x in (points, points.cpu())]
    assert_close(*farthest, check_device=False)


def test_torch_sparse():
    from torch_sparse import SparseTensor

    matrix = random(70, 90) * (random(70, 90) > 1)
    check(SparseTensor.from_dense(matrix).matmul, matrix.matmul, random(90, 33))


def test_mamba_ssm():
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn, selective_scan_ref

    u, delta, a = random(2, 4, 128), random(2, 4, 128).sigmoid(), -random(4, 8).sigmoid()
    inputs = u, delta, a, random(2, 8, 128), random(2, 8, 128), random(4)
    check(selective_scan_fn, selective_scan_ref, *inputs)


def test_gsplat():
    import gsplat
    from gsplat import csrc
    from gsplat.cuda import _backend, _torch_impl

    assert _backend._C is csrc, "it was compiled on first use"
    check(
        lambda *inputs: gsplat.quat_scale_to_covar_preci(*inputs, compute_preci=False)[0],
        lambda *inputs: _torch_impl._quat_scale_to_covar_preci(*inputs, compute_preci=False)[0],
        *(random(100, 4), random(100, 3).sigmoid()),
    )
    check(
        lambda *inputs: gsplat.spherical_harmonics(3, *inputs),
        lambda *inputs: _torch_impl._spherical_harmonics(3, *inputs),
        *(random(100, 3), random(100, 16, 3)),
    )
    # One round Gaussian before the camera: its variance is 4 ** 2 pixels, and gsplat adds 0.3.
    scene = [[0, 0, 4]], [[1, 0, 0, 0]], [[0.5] * 3], [0.8], [[1, 1, 1]], [torch.eye(4).tolist()]
    lens = [[[32, 0, 16], [0, 32, 16], [0, 0, 1]]]
    tensors = [torch.tensor(x, device="cuda", dtype=torch.float32) for x in (*scene, lens)]
    image = gsplat.rasterization(*tensors, 32, 32)[0][0, :, :, 0]
    squares = (torch.arange(32, device="cuda") - 15.5) ** 2
    assert_close(image, 0.8 * (-(squares + squares[:, None]) / 32.6).exp(), rtol=0, atol=1 / 200)


def test_mmcv():
    from mmcv import ops

    corners = random(50, 2).sigmoid() * 12
    boxes, scores = torch.cat([corners, corners + 2 + random(50, 2).sigmoid() * 5], 1), random(50)
    kept = ops.nms(boxes, scores, 0.3)[1], ops.nms(boxes.cpu(), scores.cpu(), 0.3)[1]
    assert_close(*kept, check_device=False)

    def align(x):
        return ops.roi_align(x, torch.nn.functional.pad(boxes, (1, 0)).to(x), 3)

    check(align, on_the_cpu(align), random(1, 4, 20, 20))
    check(
        lambda x, weight: ops.deform_conv2d(x, x.new_zeros(2, 18, 6, 6), weight),
        torch.nn.functional.conv2d,
        *(random(2, 4, 8, 8), random(5, 4, 3, 3)),
    )


def attention(q, k, v, mask=None):
    """For tensors of (batch, tokens, heads, features), in float32."""
    q, k, v = (tensor.transpose(1, 2).float() for tensor in (q, k, v))
    scores = q @ k.mT / q.shape[-1] ** 0.5
    scores = scores if mask is None else scores.masked_fill(~mask, -torch.inf)
    return (scores.softmax(-1) @ v).transpose(1, 2)


@pytest.mark.parametrize("features", [32, 64, 96, 128, 192, 256])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("causal", [False, True])
def test_flash_attn(features, dtype, causal):
    from flash_attn import flash_attn_func

    mask = torch.ones(200, 200, dtype=torch.bool, device="cuda").tril() if causal else None
    check(
        lambda *inputs: flash_attn_func(*inputs, causal=causal),
        lambda *inputs: attention(*inputs, mask).to(dtype),
        *(random(2, 200, 3, features, dtype=dtype) for _ in range(3)),
        rtol=0.03,
        atol=0.03,
    )


@pytest.mark.parametrize("backend", ["cutlass-fna", "hopper-fna"])
def test_natten(backend):
    import natten

    tokens = torch.arange(256, device="cuda")
    # Each token sees the 7 nearest.
    mask = (tokens - tokens.clamp(3, 252)[:, None]).abs() <= 3
    check(
        lambda *inputs: natten.na1d(*inputs, kernel_size=7, backend=backend),
        lambda *inputs: attention(*inputs, mask).half(),
        *(random(2, 256, 3, 64, dtype=torch.float16) for _ in range(3)),
        rtol=0.02,
        atol=0.02,
    )
