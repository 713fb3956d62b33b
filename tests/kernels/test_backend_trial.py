"""The trial that decides between our GPU all-reduce and NCCL. Here CPUs and Gloo stand in."""

import pytest
from opbuilder.comm import _trial
from support import ranks
from support.ranks import dist


def verdicts(theirs=dist.all_reduce, wins=(True,) * 5, spoil=lambda comm: None):
    def main(rank):
        store = dist.distributed_c10d._get_default_store()
        meeting = _trial.Rendezvous(store, rank, 2, 60)
        comm, answers = ranks.communication.Communicator(), iter(wins)
        _trial.SIZES, _trial.CALLS = (64, 128, 256), 2
        _trial.is_win = lambda *_: next(answers)
        spoil(comm)
        with pytest.warns() as caught:
            _trial.warnings.warn("none", stacklevel=1)
            most_bytes = _trial.largest_win(meeting, comm, theirs)
        # The real backend is still in step.
        dist.barrier()
        return most_bytes, str(caught[-1].message)

    first, second = ranks.in_group(2, main)
    assert first == second
    return first


def test_ours_is_used_up_to_its_first_loss():
    assert verdicts() == (256, "none")
    assert verdicts(wins=[True, False, True]) == (64, "none")
    assert verdicts(wins=[False, True, True]) == (0, "none")


def test_a_win_needs_a_margin():
    assert [_trial.is_win(ours, 1.0) for ours in (0.5, 0.99, 2.0)] == [True, False, False]


def test_one_wrong_sum_on_one_rank_rules_out_every_size():
    def theirs(x):
        dist.all_reduce(x)
        if dist.get_rank() == 1 and x.numel() == 128:
            x[3] += 1

    most_bytes, warning = verdicts(theirs)
    assert most_bytes == 0 and "rank 1" in warning and "4 sums differ" in warning


def test_a_fault_of_ours_leaves_the_backend_usable():
    most_bytes, warning = verdicts(spoil=lambda comm: comm.rank == 1 and comm.close())
    assert most_bytes == 0 and "failed its test" in warning and "rank 1 has left" in warning
