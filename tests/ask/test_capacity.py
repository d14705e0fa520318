import pytest

from closeknit.ask import capacity_gain
from tests.ask.snapshots import running, snapshot, trace_file, waiting

ONE_MORE = [{"add": {"racks": 1}}]
either_placer = pytest.mark.parametrize("placer", ["solver", "slurm"])


@either_placer
def test_a_rack_shortens_each_accounts_wait_from_the_live_state_on(placer, tmp_path):
    """Leaf a runs `old` for 4 h more. Each hour, each account submits an hour's job for one leaf.

    They run in turn on leaf b until `old` ends, so vision waits 0, 1 and 2 h, and speech 1, 2 and 2 h.
    """
    rows = [
        f"{team}{hour},{3600 * hour + n},1h,4,8,{team}"
        for hour in range(3)
        for n, team in enumerate(["vision", "speech"])
    ]
    round = snapshot(running("old", "a[1-4]", "4h", queue="research"))
    today, more = capacity_gain(round, ONE_MORE, trace_file(tmp_path, rows), placer=placer).scenarios
    assert (today.gpus, more.gpus) == (64, 96)
    assert today.total.mean_wait_hours == pytest.approx(8 / 6, abs=0.01)
    assert [one.account for one in more.accounts] == ["research", "speech", "vision"]
    assert [round_to(one.mean_wait_hours) for one in more.accounts] == [0, 0, 0]
    assert (
        round_to(more.total.gpu_hours - today.total.gpu_hours) == 64
    )  # one more leaf, for the 2 h of arrivals


def round_to(amount):
    return round(amount, 1)


@either_placer
def test_a_job_that_only_fits_the_larger_cluster_is_counted_and_left_out_of_the_waits(placer):
    round = snapshot(
        running("old", "a[1-4]", "4h"), waiting("huge", 12, "1h"), waiting("late", 8, "1h", waited="9h")
    )
    answer = capacity_gain(round, ONE_MORE, placer=placer)
    today, more = (one.total for one in answer.scenarios)
    assert (today.never_started, more.never_started, today.jobs, today.mean_wait_hours) == (1, 0, 1, 4)
    assert "room for 1 job" in answer.summary


def test_a_running_gang_of_several_roles_holds_all_its_gpus_under_the_solver():
    roles = [{"name": "big", "replicas": 4, "gpus": 8}, {"name": "small", "gpus": 2}, {"name": "launcher"}]
    pods = [{"role": "big", "index": n, "node": f"a{n + 1}"} for n in range(4)]
    pods += [{"role": role, "index": 0, "node": "b1"} for role in ("small", "launcher")]
    mixed = {"name": "mixed", "duration": "3h", "roles": roles, "placement": pods}
    (today,) = capacity_gain(snapshot(mixed, waiting("next", 4, "1h")), []).scenarios
    assert (today.total.mean_wait_hours, today.total.gpu_hours) == (3, 3 * 34)
