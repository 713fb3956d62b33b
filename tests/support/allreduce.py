"""Checks that every rank of a communicator runs together, on any device and over any path.

Each rank can draw every rank's input, and so knows the exact result.
"""

import hashlib

from support.ranks import torch

TYPES = [torch.float32, torch.bfloat16, torch.float16]
CANARY = 123.0


def draw(seed, shape, dtype):
    """Of mixed sizes, so that another order of addition gives other bits."""
    generator = torch.Generator().manual_seed(seed)
    count = torch.Size(shape).numel()
    # A prime period, since drawing is slow.
    values = torch.randn(min(count, 65521), generator=generator)
    # Products alone: the bits of exp2 depend on where threads divide the tensor.
    values = (values * values.square().mul(16).add(1).clamp(max=100)).to(dtype)
    return values.repeat(count // 65521 + 1)[:count].view(shape)


def inputs(comm, seed, shape, dtype):
    return [draw(seed * 100 + rank, shape, dtype) for rank in range(comm.world_size)]


def in_rank_order(terms):
    total = terms[0].float()
    for term in terms[1:]:
        total = total + term.float()
    return total.to(terms[0].dtype)


def bits(x):
    return x.cpu().contiguous().view(torch.int32 if x.element_size() == 4 else torch.int16)


def digest(*tensors):
    return hashlib.sha256(b"".join(bits(x).numpy().tobytes() for x in tensors)).hexdigest()


def assert_same(got, expected):
    got = got.cpu()
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    wrong = (bits(got) != bits(expected)) & ~(got.isnan() & expected.isnan())
    assert not wrong.any(), f"{int(wrong.sum())} of {got.numel()} differ: {wrong.nonzero()[:5]}"


def guarded(x, device, offset):
    """A copy between canaries, and the whole of that memory."""
    memory = torch.full((offset + x.numel() + 16,), CANARY, dtype=x.dtype)
    memory[offset:-16] = x.flatten()
    memory = memory.to(device)
    return memory[offset:-16].view(x.shape), memory


def check_sums(comm, lengths, types=TYPES):
    for seed, length in enumerate(lengths):
        for dtype in types:
            terms = inputs(comm, seed, [length], dtype)
            # The ranks differ in alignment, and in where they want the sum.
            turn = seed + comm.rank
            offset = [16, 1, 6, 16][turn % 4]
            x, memory = guarded(terms[comm.rank], comm.device, offset)
            other, other_memory = guarded(torch.zeros_like(terms[0]), comm.device, offset)
            out = [None, x, other][turn % 3]
            result = comm.all_reduce(x, out)
            assert_same(result, in_rank_order(terms))
            assert out is None or result is out
            if out is not x:
                assert_same(x, terms[comm.rank])
            for whole in (memory.cpu(), other_memory.cpu()):
                assert (whole[:offset] == CANARY).all() and (whole[-16:] == CANARY).all()


def check_special_values(comm, repeats=(1, 700)):
    """Returns a digest, since the ranks must agree even on the bits of a NaN."""
    results = []
    for dtype in TYPES:
        info = torch.finfo(dtype)
        smallest = info.tiny * info.eps
        values = [0.0, -0.0, smallest, -smallest, info.max, -info.max, 1.0, info.eps / 2]
        values = torch.tensor([*values, torch.inf, -torch.inf, torch.nan, -torch.nan], dtype=dtype)
        for times in repeats:
            terms = [
                values.repeat_interleave(12) if rank % 2 else values.repeat(12)
                for rank in range(comm.world_size)
            ]
            terms = [term.repeat(times)[:-1] for term in terms]
            results.append(comm.all_reduce(terms[comm.rank].to(comm.device)))
            assert_same(results[-1], in_rank_order(terms))
    return digest(*results)


def check_layouts(comm):
    terms = inputs(comm, 1, [6, 10], torch.float32)
    total, x = in_rank_order(terms), terms[comm.rank].to(comm.device)
    assert_same(comm.all_reduce(x.t()), total.t())
    assert_same(comm.all_reduce(x[:, ::3]), total[:, ::3])
    assert_same(comm.all_reduce(x[:1].expand(4, 10)), total[:1].expand(4, 10))
    assert_same(comm.all_reduce(x[2, 3]), total[2, 3])
    assert_same(comm.all_reduce(x._neg_view()), -total)
    assert_same(comm.all_reduce(x, out=x.new_empty(10, 6).t()), total)
    # An output that overlaps the input in part.
    flat = x.flatten().clone()
    assert_same(comm.all_reduce(flat[:-1], out=flat[1:]), total.flatten()[:-1])


def check_linear(comm, shapes, types=TYPES):
    """Each shape is the input's leading dimensions, and N. Small integers make every GEMM exact."""
    for seed, (leading, width) in enumerate(shapes):
        for dtype in types:
            generator = torch.Generator().manual_seed(seed)

            def integers(*shape, generator=generator):
                return torch.randint(-2, 3, shape, generator=generator).float()

            # The shards differ in size, and the third is empty.
            depths = [[17, 5, 0][rank % 3] for rank in range(comm.world_size)]
            shards = [(integers(*leading, k), integers(width, k), integers(width)) for k in depths]
            total = sum(x @ weight.t() for x, weight, _ in shards)
            x, weight, bias = (part.to(comm.device, dtype) for part in shards[comm.rank])
            assert_same(comm.linear_allreduce(x, weight).add(0), total.add(0).to(dtype))
            # Whether the other ranks pass a bias or not, only rank 0's counts.
            bias = None if comm.rank % 3 == 2 else bias
            result = comm.linear_allreduce(x, weight, bias)
            assert_same(result.add(0), (total + shards[0][2]).add(0).to(dtype))


def check_norm(comm, shapes, types=TYPES):
    """Returns a digest of the normed tensors, which must be the same on all ranks."""
    results = []
    for seed, shape in enumerate(shapes):
        for dtype in types:
            terms = inputs(comm, seed, shape, dtype)
            residual, weight = draw(98, shape, dtype), draw(99, shape[-1:], dtype) / 16
            offset = [16, 1][(seed + comm.rank) % 2]
            given = [
                guarded(x, comm.device, offset)[0] for x in (terms[comm.rank], residual, weight)
            ]
            normed, new_residual = comm.allreduce_rmsnorm(*given, 0.25)

            assert_same(new_residual, in_rank_order(terms) + residual)
            assert_same(given[1], residual)
            exact = new_residual.cpu().double()
            exact = exact * (exact.square().mean(-1, keepdim=True) + 0.25).rsqrt() * weight.double()
            info = torch.finfo(dtype)
            limits = {"rtol": info.eps / 2 + 2e-6, "atol": info.tiny * info.eps}
            torch.testing.assert_close(normed.cpu().double(), exact, **limits)
            results.append(normed)
    return digest(*results)


def check_briefly(comm):
    """A little of everything. Returns what must be the same on all ranks."""
    check_sums(comm, [0, 1, 2, 1001, 300_001])
    check_layouts(comm)
    check_linear(comm, [((3,), 33), ((0,), 4)])
    return check_special_values(comm, [1]), check_norm(comm, [(2, 3, 100), (40, 4096), (0, 8)])


def soak(comm, calls):
    """New data and a new size in every call, cut from one table whose sum is known."""
    terms = inputs(comm, 0, [1 << 19], torch.float32)
    table, total = terms[comm.rank].to(comm.device), in_rank_order(terms).to(comm.device)
    for call in range(calls):
        start = call * 7919 % 100_003
        end = start + call * 104_729 % (400_000 if call % 1000 == 0 else 300)
        assert torch.equal(comm.all_reduce(table[start:end]), total[start:end]), f"call {call}"
    return calls
