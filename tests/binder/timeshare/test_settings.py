import pytest

from closeknit.binder.timeshare.settings import sharing_of
from closeknit.cli.cluster.bind import bind
from closeknit.models import InputError


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"policy": "max_min_fairnes"}, '--policy: no policy .* Did you mean "max_min_fairness"'),
        ({"policy": "gandiva"}, "--policy: gandiva puts two jobs on one GPU"),
        ({"policy": "fifo", "dry_run": True}, "--policy: cannot be rehearsed"),
        ({"policy": "fifo", "round": "0"}, "--round: must be at least 1s"),
        ({"policy": "fifo", "prices": "h100=0"}, "--prices: "),
        ({"round": "6m"}, "--round: goes with --policy"),
    ],
)
def test_bad_flags_are_refused_before_any_cluster_is_asked(flags, words, tmp_path):
    with pytest.raises(InputError, match=words):
        bind(tmp_path / "no-such-kubeconfig", **flags)


def test_allocations_are_as_many_rounds_apart_as_in_the_simulator():
    assert (sharing_of("fifo").solve_every, sharing_of("fifo", round=3).solve_every) == (1920, 16)
