"""Groups, bad arguments, autograd, torch.compile and the example."""

from datetime import timedelta

import pytest
from support import allreduce, ranks
from support.project import ROOT
from support.ranks import dist, torch

Communicator = ranks.communication.Communicator
linear_allreduce = ranks.communication.linear_allreduce


def test_the_example_under_torchrun():
    result = ranks.torchrun(2, ROOT / "examples/tensor_parallel/run.py")
    result.ok("rank 0 of 2 matches one process", "rank 1 of 2 matches one process")


def test_subgroups_and_several_communicators_at_once():
    def main(rank):
        groups = [dist.new_group(members) for members in ([0, 2], [1, 3])]
        with pytest.raises(ValueError, match="not a member of the group"):
            Communicator(groups[1 - rank % 2])
        group, x = groups[rank % 2], torch.tensor([10.0**rank])
        with Communicator(group, timeout=timedelta(minutes=1)) as pair, Communicator() as world:
            assert (pair.rank, pair.world_size, pair.timeout) == (rank // 2, 2, 60)
            sums = [float(comm.all_reduce(x)) for comm in (pair, world, pair)]
        with Communicator(group) as again:
            sums.append(float(again.all_reduce(x)))
        # The bias is that of the group's first rank.
        sums.append(float(linear_allreduce(x, torch.ones(1, 1), x / 2, group=group)))
        sums.append(float(linear_allreduce(x, torch.ones(1, 1), x / 2)))
        return sums

    even, odd = [101, 1111, 101, 101, 101.5, 1111.5], [1010, 1111, 1010, 1010, 1015, 1111.5]
    assert ranks.in_group(4, main) == [even, odd, even, odd]


def test_the_module_level_function_follows_a_new_default_group():
    def main(rank):
        one = torch.ones(1, 1)
        first = float(linear_allreduce(one, one))
        dist.barrier()
        dist.destroy_process_group()
        with pytest.raises(RuntimeError, match=r"no process group.\nFix: call"):
            linear_allreduce(one, one)
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
        return first, float(linear_allreduce(one, one))

    assert ranks.in_group(2, main) == [(2, 1)] * 2


def test_bad_settings():
    def main(_):
        for timeout in (0, -1, float("nan"), float("inf"), "5", None):
            with pytest.raises(ValueError, match="timeout must be"):
                Communicator(timeout=timeout)
        with pytest.raises(ValueError, match="must be a CPU or a CUDA device, not meta"):
            Communicator(device="meta")
        with pytest.raises(ValueError, match="device is cuda:99, but torch sees"):
            Communicator(device="cuda:99")

    ranks.in_group(1, main)


def test_bad_arguments_change_nothing_and_leave_the_communicator_usable():
    def main(comm):
        x, out = torch.ones(2, 4), torch.full((2, 4), 7.0)
        add, linear, norm = comm.all_reduce, comm.linear_allreduce, comm.allreduce_rmsnorm
        learning = x.clone().requires_grad_()
        for kind, message, call, *arguments in [
            (TypeError, "float32, float16 or bfloat16, not Double", add, x.double()),
            (TypeError, "expected a tensor, not list", add, [1.0]),
            (TypeError, "out must be Half like the input", add, x.half(), out),
            (ValueError, r"out must have the shape \[4\], not \[2, 4\]", add, x[0], out),
            (ValueError, "out must have the shape, dtype", add, learning[0], out),
            (RuntimeError, "single memory location", add, x, out[:1].expand(2, 4)),
            ((TypeError, NotImplementedError), "dense|Sparse", add, x.to_sparse()),
            (ValueError, r"weight \[N, K\], not \[2, 4\] and \[4, 2\]", linear, x, x.t()),
            (ValueError, r"bias must have the shape \[2\]", linear, x, x, x[0]),
            (TypeError, "weight must be Float", linear, x, x.half()),
            (ValueError, "x and residual must have one shape", norm, x, x[0], x[0]),
            (ValueError, "x and residual must have one shape", norm, x, x, x[:, 0]),
            (ValueError, "eps must be a number of at least 0", norm, x, x, x[0], -1.0),
            (TypeError, "eps must be a number, not NoneType", norm, x, x, x[0], None),
        ]:
            with pytest.raises(kind, match=message):
                call(*arguments)
        assert (out == 7).all() and (add(x) == 2).all()
        assert (norm(x, x, x[0], 0)[0] == 1).all()

        comm.close()
        comm.close()
        with pytest.raises(RuntimeError, match="the communicator is closed"):
            add(x)
        with pytest.raises(RuntimeError, match="no open communicator has the handle 999"):
            torch.ops.opbuilder.all_reduce(x, 999)

    ranks.connected(2, main)


@pytest.mark.parametrize("direct", [True, False])
def test_autograd_gives_the_values_and_refuses_gradients(direct):
    def main(comm):
        x, weight = torch.ones(2, 4), torch.nn.Parameter(torch.ones(4, 4))
        for name, result, value in [
            ("all_reduce", comm.all_reduce(weight), 2),
            ("all_reduce", comm.all_reduce(weight, out=torch.empty(4, 4)), 2),
            ("linear_allreduce", comm.linear_allreduce(x, weight), 8),
            ("allreduce_rmsnorm", comm.allreduce_rmsnorm(x, x, weight[0], 0.0)[0], 1),
        ]:
            assert (result == value).all()
            with pytest.raises(RuntimeError, match=f"derivative for opbuilder::{name} is not"):
                result.sum().backward()
        with (
            torch.autograd.forward_ad.dual_level(),
            pytest.raises(RuntimeError, match="forward AD"),
        ):
            comm.all_reduce(torch.autograd.forward_ad.make_dual(x, x))

        # A tensor that backward needs cannot be overwritten unnoticed.
        product = x * weight[:2]
        comm.all_reduce(x, out=x)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            product.sum().backward()
        with torch.inference_mode():
            y = comm.linear_allreduce(x, weight)
            assert (comm.all_reduce(y, out=y) == 32).all()

    ranks.connected(2, main, direct=direct)


def test_tracers_see_the_operators():
    from torch.fx.experimental.proxy_tensor import make_fx

    def main(comm):
        def model(x):
            return comm.allreduce_rmsnorm(
                comm.linear_allreduce(comm.all_reduce(x), x), x[:, :3], x[0, :3]
            )

        x = allreduce.draw(comm.rank, [3, 5], torch.float32)
        for mode in ("real", "symbolic"):
            graph = make_fx(model, tracing_mode=mode)(x)
            assert graph.code.count("torch.ops.opbuilder.") == 3
            torch.testing.assert_close(graph(x + 1), model(x + 1), rtol=0, atol=0)

    ranks.connected(2, main)


def test_torch_compile_keeps_every_call_in_its_order(tmp_path, monkeypatch):
    if torch.__version__ < "2.5":
        pytest.skip("needs the ordered effects of torch 2.5")
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TORCHINDUCTOR_COMPILE_THREADS", "1")

    def main(comm):
        def model(x, weight):
            first, second = comm.all_reduce(x), comm.all_reduce(x * 2)
            normed, residual = comm.allreduce_rmsnorm(x, x, weight[0], 1e-5)
            product = linear_allreduce(normed, weight, weight[1] if comm.rank == 0 else None)
            comm.all_reduce(residual, out=residual)
            # Left alone, each rank's graph would drop another of the first two.
            return comm.linear_allreduce(product, weight), residual, second if comm.rank else first

        compiled = torch.compile(model, fullgraph=True, dynamic=True)
        for tokens in (3, 6):
            x, weight = (allreduce.draw(comm.rank, [n, 8], torch.float32) for n in (tokens, 8))
            torch.testing.assert_close(compiled(x, weight), model(x, weight))

    ranks.connected(2, main, timeout=600, limit=900)


def test_a_compiled_model_with_parameters_refuses_only_its_backward():
    if torch.__version__ < "2.5":
        pytest.skip("needs the ordered effects of torch 2.5")

    def main(comm):
        weight, x = torch.nn.Parameter(torch.ones(4, 4)), torch.ones(2, 4)

        def model(x):
            y = comm.all_reduce(comm.linear_allreduce(x, weight, weight[0]))
            return comm.allreduce_rmsnorm(y, x, weight[1])[1]

        result = torch.compile(model, fullgraph=True, backend="aot_eager")(x)
        assert (result == 37).all()
        with pytest.raises(RuntimeError, match=r"derivative for opbuilder::\w+ is not"):
            result.sum().backward()

    ranks.connected(2, main)
