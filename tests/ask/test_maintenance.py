import pytest

from closeknit import InputError
from closeknit.ask import maintenance_cost
from tests.ask.snapshots import HOUR, running, snapshot, trace_file, waiting

either_placer = pytest.mark.parametrize("placer", ["solver", "slurm"])
FULL = running("both", "a[3-4],b[1-4]", "10h"), running("near", "a[1-2]", "3h")


@either_placer
def test_a_job_on_the_nodes_stops_whole_and_the_cheapest_window_is_after_it(placer):
    """Leaf a is 32 GPUs, down for 2 h from 04:00. `both` has 16 there and 32 elsewhere, which stand idle.

    So 64 are closed and 64 idle, and its 48 GPUs take 10 minutes to start again. It had just saved.
    """
    answer = maintenance_cost(snapshot(*FULL), "a", "2h", "Monday 04:00", placer=placer)
    asked, cheapest = answer.asked, answer.cheapest
    assert (asked.starts_in, asked.gpu_hours_lost, answer.gpu_hours_closed) == (4 * HOUR, 136, 64)
    assert [(one.gang, one.stopped, one.seconds) for one in asked.delays] == [("both", True, 2 * HOUR + 600)]
    assert (cheapest.starts_in, cheapest.gpu_hours_lost, cheapest.jobs_delayed) == (10 * HOUR, 64, 0)


@either_placer
def test_nodes_stand_idle_for_a_job_that_would_run_into_the_window(placer):
    """It would start at once, and must wait until 05:00: 64 GPUs for 5 h."""
    asked = maintenance_cost(snapshot(waiting("all", 8, "9h")), "a1", "1h", "4h", placer=placer).asked
    assert (asked.jobs_delayed, asked.jobs_stopped, asked.gpu_hours_lost) == (
        1,
        0,
        pytest.approx(320, abs=0.1),
    )


def test_a_window_that_starts_now_stops_what_runs():
    assert maintenance_cost(snapshot(*FULL), "a1", "1h", "now", placer="slurm").asked.jobs_stopped == 1


def test_with_nothing_asked_it_prices_the_next_window_of_the_snapshot():
    windows = [
        {"nodes": "b1", "startsIn": "2d", "duration": "1h"},
        {"nodes": "a[1-4]", "startsIn": "4h", "duration": "2h"},
    ]
    answer = maintenance_cost(snapshot(*FULL, maintenance=windows, scheduler="slurm"))
    assert (len(answer.nodes), answer.asked.gpu_hours_lost) == (4, 136)


@either_placer
def test_a_trace_brings_the_jobs_that_are_still_to_come(placer, tmp_path):
    trace = trace_file(
        tmp_path, ["first,0,1h,1,8,1h", "later,47h,5h,8,8,5h"], "name,arrival,duration,replicas,gpus,estimate"
    )
    without, with_it = (
        maintenance_cost(snapshot(), "a", "2h", "2027-01-06T00:00", trace=one, placer=placer)
        for one in (None, trace)
    )
    assert (without.asked.jobs_delayed, "only a trace" in without.summary) == (0, True)
    assert [(one.gang, one.seconds) for one in with_it.asked.delays] == [("later (to come)", 3 * HOUR)]


@pytest.mark.parametrize(
    ("at", "hours"),
    [
        ("tue", 24),
        ("Tuesday, 08:30", 32.5),
        ("09:00", 9),
        ("2027-01-04T12:00Z", 13),
        ("2027-01-05", 24),
        (7200, 2),
    ],
)
def test_a_time_is_in_the_zone_of_the_snapshot(at, hours):
    assert maintenance_cost(snapshot(scheduler="slurm"), "a", "1h", at).asked.starts_in == hours * HOUR


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "nodes: is required"),
        (("a",), "duration: is required"),
        (("c", "1h"), 'nodes: no node or domain "c"'),
        (("a", "0"), "duration: must be above 0"),
        (("a", "1h", "soon"), 'at: "soon" is not a time'),
        (("a", "1h", "2027-01-03"), "is before the snapshot, of Mon 4 Jan 00:00 2027"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        maintenance_cost(snapshot(), *arguments)
