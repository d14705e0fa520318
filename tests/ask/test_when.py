import pytest

from closeknit import InputError
from closeknit.ask import start_times
from tests.ask.snapshots import HOUR, running, snapshot, trace_file, waiting

BUSY = running("short", "a[1-2]", "2h"), running("long", "a[3-4]", "9h"), running("middle", "b[1-3]", "5h")
either_placer = pytest.mark.parametrize("placer", ["solver", "slurm"])


def starts(round, **arguments):
    answer = start_times(round, futures=0, **arguments)
    return {one.gang: one.starts_in and one.starts_in / HOUR for one in answer.gangs}


@either_placer
def test_a_gang_starts_when_enough_limits_are_reached_and_names_the_gangs_in_its_way(placer):
    """One node is free, three after 2 h, and six after 5 h."""
    (big,) = start_times(snapshot(*BUSY, waiting("big", 6, "1h")), placer=placer, futures=0).gangs
    assert (big.starts_in, big.waits_for) == (5 * HOUR, ("middle", "short"))
    assert big.reason == "the end of middle and short"


@either_placer
def test_gangs_wait_for_those_ahead_of_them_and_a_short_one_backfills(placer):
    queue = (
        waiting("first", 8, "1h", priority=2),
        waiting("second", 8, "1h", priority=1),
        waiting("tiny", 1, "1h"),
    )
    assert starts(snapshot(*BUSY, *queue), placer=placer) == {"tiny": 0, "first": 9, "second": 10}


@either_placer
def test_holds_end_with_their_dependency_or_their_time_or_never(placer):
    held = [
        waiting("next", 1, "1h", hold="it follows long", holdUntil={"after": [{"gang": "long"}]}),
        waiting("nightly", 1, "1h", hold="it begins at 03:00", holdUntil={"seconds": "3h"}),
        waiting("parked", 1, "1h", hold="its owner holds it"),
    ]
    answer = start_times(snapshot(*BUSY, *held), placer=placer, futures=0)
    found = [(one.gang, one.starts_in, one.reason.split(";")[0]) for one in answer.gangs]
    assert found == [
        ("nightly", 3 * HOUR, "it begins at 03:00"),
        ("next", 9 * HOUR, "it follows long"),
        ("parked", None, "its owner holds it"),
    ]


@either_placer
@pytest.mark.parametrize("stops", [True, False])
def test_a_gang_that_would_run_into_a_window_starts_after_it(placer, stops):
    window = {"nodes": "a1", "startsIn": "2h", "duration": "4h", "stops": stops}
    (gang,) = start_times(snapshot(waiting("all", 8, "3h"), maintenance=[window]), placer=placer).gangs
    assert (gang.starts_in, gang.reason) == (6 * HOUR, "the end of the maintenance on a1")


@either_placer
def test_a_gang_that_never_fits_says_why_and_blocks_nobody(placer):
    huge = waiting("huge", 5, "1h", topology={"required": "leaf"}, priority=9)
    later, never = start_times(
        snapshot(*BUSY, huge, waiting("fits", 3, "1h")), placer=placer, futures=0
    ).gangs
    assert (later.starts_in, never.starts_in) == (2 * HOUR, None)
    assert "in one leaf" in never.reason


def test_behind_a_job_with_no_limit_there_is_only_a_range():
    (gang,) = start_times(snapshot(running("open", "a[1-4]"), waiting("all", 8)), futures=9).gangs
    assert (gang.starts_in, gang.waits_for) == (None, ("open",))
    assert 0 < gang.likely.earliest < gang.likely.median < gang.likely.latest


def test_the_solver_keeps_rules_between_gangs_and_several_roles():
    """It shuns the leaf of a gang labelled noisy, and both leaves have one until 2 h have passed."""
    noisy = {"labels": {"noisy": "yes"}}
    shy = waiting(
        "shy", 1, "1h", antiAffinity=[{"selector": noisy["labels"], "level": "leaf", "required": True}]
    )
    shy["roles"].append({"name": "launcher"})
    assert starts(snapshot(running("x", "a1", "2h", **noisy), running("y", "b1", "3h", **noisy), shy)) == {
        "shy": 2
    }


def test_under_the_solver_a_gang_preempts_once_its_victim_has_run_long_enough():
    victim = running("victim", "a[1-4]", "9h", preemptible=True, ranFor=0, minRuntime="1h")
    assert starts(snapshot(victim, waiting("urgent", 8, "1h", priority=5))) == {"urgent": 1}


def test_a_snapshot_of_slurm_is_forecast_under_the_model_of_slurm():
    assert start_times(snapshot(scheduler="slurm")).placer == "slurm"
    assert start_times(snapshot()).placer == "solver"


def test_the_range_follows_the_history(tmp_path):
    """Every job of the past ran for half its limit. This one has run for 1 h of 10, and so has 4 h left."""
    rows = [f"j{n},0,5h,4,8,10h" for n in range(40)]
    history = trace_file(tmp_path, rows, "name,arrival,duration,replicas,gpus,estimate")
    round = snapshot(running("old", "a[1-4]", "9h"), waiting("all", 8, "1h"), scheduler="slurm")
    answer = start_times(round, trace=history)
    likely = answer.gangs[0].likely
    assert (answer.confidence, answer.gangs[0].starts_in) == (0.8, 9 * HOUR)
    assert likely.earliest == likely.latest == 4 * HOUR


def test_a_gang_that_is_not_submitted_yet_may_ask():
    assert starts(snapshot(*BUSY, waiting("other", 8)), gang=waiting("mine", 3, "1h")) == {"mine": 2}


def test_ctrl_c_keeps_the_futures_so_far_and_claims_less():
    def stop(done, _, what):
        if done == 3:
            raise KeyboardInterrupt

    answer = start_times(snapshot(*BUSY, waiting("big", 6, "1h")), placer="slurm", progress=stop)
    assert (answer.interrupted, answer.futures, answer.confidence) == (True, 3, 0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gang": "short"}, 'gang: "short" runs already'),
        ({"gang": "shrt"}, 'Did you mean "short"'),
        ({"placer": "lsf"}, 'placer: no placer "lsf"'),
        ({"futures": 10**6}, "futures: must be at most 9,999"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        start_times(snapshot(*BUSY), **arguments)
