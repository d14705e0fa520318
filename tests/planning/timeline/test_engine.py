import math
from itertools import count

import pytest
from pydantic import TypeAdapter

from closeknit.models import Gang, Pod, Role
from closeknit.models.gang import HoldEnd
from closeknit.models.trace import Job, Outage
from closeknit.planning.timeline.engine import Replay
from closeknit.planning.timeline.state import JobPlacement, ReplayState, RestartCosts
from closeknit.planning.timeline.summary import summarise

ONE_GPU = Gang(name="job", roles=(Role(name="worker", gpus=1),))
COSTS = RestartCosts(checkpoint=10, startup=20, checkpoint_every=100)


def jobs(*arrivals_and_work):
    return [Job(f"j{n}", arrival, work, ONE_GPU) for n, (arrival, work) in enumerate(arrivals_and_work)]


def on(node, **facts):
    return JobPlacement(1, pods=(Pod(role="worker", index=0, node=node),), **facts)


class OneNode:
    """Runs one job at a time on node a, in order."""

    def decide(self, replay, events):
        state = replay.state
        if state.waiting and not state.running and "a" not in state.down:
            replay.start(min(state.waiting), on("a"))


class Scripted(OneNode):
    def __init__(self, when, act):
        self.when, self.act = when, act

    def decide(self, replay, events):
        if replay.state.now == self.when:
            self.act(replay)
        super().decide(replay, events)
        return self.when if replay.state.now < self.when else None


def test_the_summary_of_two_jobs_in_a_row():
    """The second arrives after half an hour, and waits half an hour."""
    state = Replay(jobs((0, 3600), (1800, 3600))).run(OneNode())
    summary = summarise(state.records, gpus=2)
    assert (summary.avg_jct_hours, summary.makespan_hours, summary.utilization) == (1.25, 2, 0.5)
    assert (summary.gpu_weighted_wait_hours, summary.started_gpus, summary.moved_gpus) == (0.25, 2, 0)


def test_a_failure_loses_the_work_since_the_last_checkpoint():
    """At 250 it has saved 200. It is back at 300, works from 320, and has 800 left."""
    (record,) = Replay(jobs((0, 1000)), COSTS, [Outage("a", 250, 300)]).run(OneNode()).records
    assert (record.end, record.waited, record.restarts) == (1120, 50, 1)


def test_a_node_is_back_only_after_the_last_of_overlapping_outages():
    outages = [Outage("a", 0, 50), Outage("a", 20, 90), Outage("a", 90, 100)]
    assert Replay(jobs((0, 10)), outages=outages).run(OneNode()).records[0].start == 100


def test_a_move_costs_a_checkpoint_and_a_start_up_and_loses_nothing():
    moving = Scripted(250, lambda replay: replay.move(0, on("b", excess_hops=4)))
    state = Replay(jobs((0, 970)), COSTS).run(moving)
    summary = summarise(state.records, gpus=1)
    assert (state.records[0].end, summary.moved_gpus, summary.excess_hops) == (1000, 1, 3)


@pytest.mark.parametrize(
    ("act", "end"),
    [
        (lambda replay: replay.stop(0), 1070),
        (lambda replay: replay.stop(0, saved=True), 1020),
        (lambda replay: replay.finish(0), 250),
    ],
)
def test_what_a_scheduler_can_do_to_a_running_job(act, end):
    assert Replay(jobs((0, 1000)), COSTS).run(Scripted(250, act)).records[0].end == end


def test_a_job_that_nothing_will_start_ends_the_replay():
    state = Replay(jobs((0, 10), (50, 10)), outages=[Outage("a", 20, math.inf)]).run(OneNode())
    summary = summarise(state.records, gpus=1)
    assert (summary.finished_jobs, [one.job for one in summary.refused]) == (1, ["j1"])


def failing(every):
    return (Outage("a", when, when + 10) for when in count(every, every))


def test_a_job_that_failures_keep_from_its_first_checkpoint_ends_the_replay():
    (record,) = Replay(jobs((0, 1000)), COSTS, failures=failing(50)).run(OneNode()).records
    assert (record.end, record.refusal) == (None, "failures kept stopping it before it reached a checkpoint")


def test_a_job_that_gains_a_checkpoint_between_failures_finishes():
    (record,) = Replay(jobs((0, 200_000)), COSTS, failures=failing(150)).run(OneNode()).records
    assert (record.refusal, record.restarts) == (None, 1999)


@pytest.mark.parametrize(("returns", "finished"), [(1e6, 1), (math.inf, 0)])
def test_endless_failures_end_a_wait_only_if_no_node_is_due_back(returns, finished):
    replay = Replay(jobs((5, 10)), outages=[Outage("a", 0, returns)], failures=failing(300))
    assert summarise(replay.run(OneNode()).records, gpus=1).finished_jobs == finished


def test_a_replay_goes_on_from_its_saved_state():
    trace, outages = jobs((0, 500), (10, 300), (2000, 70)), [Outage("a", 250, 300)]
    stored = TypeAdapter(ReplayState)
    whole = Replay(trace, COSTS, outages)
    saved = [stored.dump_json(state) for state in whole.turns(OneNode())]
    assert len(saved) == 8
    for text in saved:
        assert Replay(trace, COSTS, outages, stored.validate_json(text)).run(OneNode()) == whole.state


def test_a_job_that_is_found_running_has_only_the_rest_of_its_work_to_do():
    replay = Replay(jobs((-40, 100), (-10, 5)), seats={0: on("a")})
    first, second = replay.run(OneNode()).records
    assert (first.start, first.end, second.start, second.waited) == (-40, 60, 60, 70)
    assert [(spell.job, spell.since, spell.until) for spell in replay.spells()] == [(0, -40, 60), (1, 60, 65)]


class AllAtOnce:
    def decide(self, replay, events):
        for job in events.arrived:
            replay.start(job, on("a"))


@pytest.mark.parametrize(
    ("until", "start"),
    [
        ({"seconds": 30}, 30),
        ({"after": [{"gang": "j0"}]}, 110),
        ({"after": [{"gang": "j0", "event": "start", "delay": 5}]}, 15),
        ({"after": [{"gang": "j0"}, {"gang": "j1"}]}, 210),
        ({"after": [{"gang": "j0"}, {"gang": "j1"}], "any": True}, 110),
        ({"after": [{"gang": "j0"}], "seconds": 500}, 500),
        ({"after": [{"gang": "gone"}]}, 0),
        ({"after": [{"gang": "held"}]}, None),
    ],
)
def test_a_held_job_reaches_the_scheduler_when_its_hold_ends(until, start):
    held = Job("held", 0, 1, ONE_GPU, held_until=HoldEnd.parse(until))
    record = Replay([held, *jobs((10, 100), (10, 200))]).run(AllAtOnce()).records[0]
    assert (record.start, bool(record.refusal)) == (start, start is None)
