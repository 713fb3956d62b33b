"""The collectives of init_process_group("opbuilder"), on one host."""

import threading
import time

import pytest
from support import backend, ranks
from support.allreduce import assert_same, in_rank_order
from support.backend import all_gather_single, reduce_scatter_single
from support.ranks import dist, torch

LENGTHS = [1, 0, 33, 1001, 70_001, 300_001]


@pytest.mark.parametrize("size", [2, 3, 5])
def test_results_are_exact(size):
    def main(rank):
        backend.check_sums(LENGTHS)
        backend.check_moves([*LENGTHS, 200_003, 5])
        return dist.get_backend()

    assert backend.run(size, main) == ["opbuilder"] * size


def test_ranks_may_differ_in_strides():
    def main(rank):
        def laid_out(x):
            return [x.clone(), x.t().contiguous().t(), torch.stack([x, x], -1)[..., 0]][rank]

        terms = backend.terms_of(1, [6, 4], torch.float32)
        total = in_rank_order(terms)
        dist.all_reduce(x := laid_out(terms[rank]))
        assert_same(x, total)
        dist.broadcast(x := laid_out(terms[rank]), 1)
        assert_same(x, terms[1])
        all_gather_single(x := laid_out(torch.zeros(18, 4)), laid_out(terms[rank]))
        assert_same(x, torch.cat(terms))
        reduce_scatter_single(x := laid_out(torch.zeros(2, 4)), laid_out(terms[rank]))
        assert_same(x, total.chunk(3)[rank])
        return rank

    assert backend.run(3, main) == [0, 1, 2]


def everything_else(rank):
    """Operations, types and layouts that are Gloo's."""
    results = []

    def after(call, x, *arguments):
        call(x, *arguments)
        results.append(x.to_dense().tolist())

    own = torch.arange(4.0) + rank
    after(dist.all_reduce, own.long())
    after(dist.all_reduce, own.double())
    after(dist.all_reduce, own.clone(), dist.ReduceOp.MAX)
    after(dist.all_reduce, own.to_sparse())
    after(dist.reduce, own.clone(), 0)
    after(dist.all_to_all_single, torch.empty(4), own)
    after(dist.scatter, torch.empty(2), list(own.chunk(2)) if rank == 1 else None, 1)
    dist.gather(own, parts := [torch.empty(4), torch.empty(4)] if rank == 0 else None)
    results.append(parts and torch.cat(parts).tolist())
    after(dist.recv if rank else dist.send, own.clone(), 1 - rank)
    pair = [dist.P2POp(dist.isend, own, 1 - rank), dist.P2POp(dist.irecv, x := own * 0, 1 - rank)]
    results.append([work.wait() for work in dist.batch_isend_irecv(pair)])
    dist.all_gather_object(objects := [None, None], {"rank": rank})
    return [*results, x.tolist(), objects]


@pytest.mark.parametrize("debug", ["OFF", "DETAIL"])
def test_everything_else_is_as_with_gloo(debug):
    def before(_):
        dist.set_debug_level(getattr(dist.DebugLevel, debug))

    assert backend.run(2, everything_else, before=before) == ranks.in_group(2, everything_else)


def test_the_profiler_says_who_ran_what():
    def main(rank):
        with backend.profiled() as ours:
            backend.check_sums([5])
            backend.check_moves([5])
        with backend.profiled() as theirs:
            dist.all_reduce(torch.ones(3, dtype=torch.int32))
        return set(ours), set(theirs)

    names = "all_reduce", "reduce_scatter", "all_gather", "broadcast", "barrier"
    assert backend.run(2, main) == [({f"opbuilder:{n}" for n in names}, {"gloo:all_reduce"})] * 2


def test_subgroups_overlap_and_may_have_one_rank():
    def main(rank):
        members = [[0, 2], [1, 2, 3], [3]]
        groups = [dist.new_group(chosen) for chosen in members]
        own = [group for group, chosen in zip(groups, members, strict=True) if rank in chosen]
        sums = [torch.full([100_000], float(rank)) for _ in own]
        # The ranks start them in different orders, which only separate queues allow.
        pairs = list(zip(sums, own, strict=True))[:: -1 if rank == 2 else 1]
        for work in [dist.all_reduce(x, group=group, async_op=True) for x, group in pairs]:
            work.wait()
        for group in own:
            if group.size() > 1:
                backend.check_sums([1001], group)
                backend.check_moves([3, 1001], group)
        return [x.unique().item() for x in sums]

    assert backend.run(4, main) == [[2], [6], [2, 6], [6, 3]]


def test_a_call_returns_before_the_others_come_and_ends_with_no_wait():
    def main(rank):
        signal, x = torch.zeros(1), torch.ones(300_000)
        if rank == 1:
            dist.recv(signal, 0)
        work, has_ended = dist.all_reduce(x, async_op=True), threading.Event()
        doubled = work.get_future().then(lambda future: future.value()[0] * 2)
        doubled.add_done_callback(lambda _: has_ended.set())
        if rank == 0:
            assert not work.is_completed() and not doubled.done()
            dist.send(signal, 1)
        assert has_ended.wait(60)
        return doubled.wait().unique().tolist()

    assert backend.run(2, main) == [[4], [4]]


def test_calls_run_in_order_whoever_runs_them():
    def main(rank):
        x = torch.zeros(1000)
        # Each doubles what the last left, so any other order shows.
        for _ in range(200):
            x.fill_(rank + 1)
            works = [dist.all_reduce(x, async_op=True) for _ in range(5)]
            dist.broadcast(x[:1], 0) if rank else dist.broadcast(x[:1], 0, async_op=True).wait()
            assert x.unique().item() == 48 and all(work.wait() for work in works)
        return rank

    assert backend.run(2, main) == [0, 1]


def test_a_callback_may_wait_for_another_collective():
    def main(rank):
        def again(future):
            return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

        first = dist.all_reduce(torch.ones(3), async_op=True).get_future()
        return first.then(again).wait().tolist()

    assert backend.run(2, main) == [[4, 4, 4]] * 2


def test_a_callback_may_wait_for_a_later_collective_or_repeat_its_own():
    def gather():
        return all_gather_single(torch.empty(2), torch.ones(1), async_op=True).get_future()

    def main(rank):
        time.sleep(0.1 * rank)
        first, second = (dist.all_reduce(torch.ones(1), async_op=True).get_future() for _ in "ab")
        total = first.then(lambda _: second.wait()[0].item()).wait()
        again = gather().then(lambda _: gather().wait()[0].sum().item())
        all_gather_single(torch.empty(2), torch.ones(1))
        return total, again.wait()

    assert backend.run(2, main) == [(2, 2)] * 2


def test_a_barrier_waits_for_what_gloo_has_in_flight():
    def main(rank):
        x = torch.ones(3_000_000, dtype=torch.int32)
        dist.all_reduce(x, async_op=True)
        dist.barrier()
        return x[-1].item(), x.min().item()

    assert backend.run(2, main) == [(2, 2)] * 2


def test_coalesced_calls():
    def main(rank):
        group, own = dist.group.WORLD, [torch.full([n], rank + 1.0) for n in (2, 4)]
        halves, wholes = [torch.empty(n) for n in (1, 2)], [torch.empty(n) for n in (4, 8)]
        with backend.profiled() as names:
            for call, outputs in [(reduce_scatter_single, halves), (all_gather_single, wholes)]:
                with dist._coalescing_manager(group):
                    for out, x in zip(outputs, own, strict=True):
                        call(out, x)
            group.allreduce_coalesced(own).wait()
        assert all(name.startswith("opbuilder:") for name in names)
        return [x.tolist() for x in (*halves, wholes[0], *own)]

    assert backend.run(2, main) == [[[3], [3, 3], [1, 1, 2, 2], [3, 3], [3] * 4]] * 2


def test_autograd_and_inference_mode_see_nothing():
    def main(rank):
        weight = torch.ones(2, 3, requires_grad=True)
        saved = (weight * 1).t()
        loss = saved.square().sum()
        dist.all_reduce(saved, dist.ReduceOp.AVG)
        loss.backward()
        with torch.inference_mode():
            frozen = torch.full([2, 3], rank + 1.0).t()
            future = dist.all_reduce(frozen, dist.ReduceOp.AVG, async_op=True).get_future()
        return future.wait()[0].unique().item(), weight.grad.unique().item()

    assert backend.run(2, main) == [(1.5, 2)] * 2


def test_it_serves_one_device_and_a_communicator():
    def main(rank):
        group = dist.new_group(backend="cpu:opbuilder")
        backend.check_sums([7], group)
        with ranks.communication.Communicator(direct=False) as comm:
            return comm.all_reduce(torch.ones(2)).tolist()

    assert backend.run(2, main) == [[2, 2]] * 2
