import pytest
import torch
from starter import swiglu

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
pytestmark = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])


def inputs(device, shape=(5, 7), **options):
    return tuple(torch.randn(shape, device=device, **options) for _ in range(2))


def reference(gate, up):
    return (torch.nn.functional.silu(gate.double()) * up.double()).to(gate.dtype)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(), (0, 3), (300, 301)])
def test_values(device, dtype, shape):
    gate, up = inputs(device, shape, dtype=dtype)
    torch.testing.assert_close(swiglu(gate, up), reference(gate, up))


def test_strided_inputs(device):
    gate, up = (tensor.T[::2] for tensor in inputs(device))
    torch.testing.assert_close(swiglu(gate, up), reference(gate, up))


def test_gradients(device):
    leaves = inputs(device, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(swiglu, leaves)
    assert torch.autograd.gradgradcheck(swiglu, leaves)


def test_opcheck(device):
    """Torch's own test of the schema, the fake kernel, autograd and tracing."""
    results = torch.library.opcheck(torch.ops.starter.swiglu, inputs(device, requires_grad=True))
    assert set(results.values()) == {"SUCCESS"}


def test_different_shapes(device):
    gate, up = inputs(device)
    with pytest.raises(RuntimeError, match="same shape"):
        swiglu(gate, up[1:])
