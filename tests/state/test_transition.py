from datetime import UTC, datetime

import pytest
from hypothesis import given

import closeknit
from closeknit.models import Round
from closeknit.state.standing import Standing
from closeknit.state.transition import advance, apply
from tests.check.samples import cluster, evicting, gang, move, plan, preempt
from tests.reference.tiny_rounds import tiny_rounds

HIGH = gang("h", gpus=4, priority=1, waited=50)
OLD = {"ranFor": 900, "preemptible": True, "movable": True}


def clocks(round, name="g"):
    (own,) = (gang for gang in round.gangs if gang.name == name)
    return " ".join(pod.node for pod in own.placement), own.waited, own.ran_for


@pytest.mark.parametrize(
    ("before", "planned", "after"),
    [
        pytest.param(gang(waited=70), plan(g="b:0"), ("b", 0, 0), id="start"),
        pytest.param(gang(waited=70), plan(), ("", 70, None), id="wait"),
        pytest.param(
            gang(on="a:0", **OLD), evicting(preempt("g", "h"), h="a:0123"), ("", 0, None), id="stop"
        ),
        pytest.param(
            gang(on="a:0", **OLD),
            evicting(preempt("g", "h", "a"), h="a:0123"),
            ("", 0, None),
            id="stop by name",
        ),
        pytest.param(
            gang(replicas=2, minReplicas=1, on="b:0 a:0", **OLD),
            evicting(preempt("g", "h", "- a"), h="a:0123"),
            ("b", 0, 900),
            id="shrink",
        ),
        pytest.param(
            gang(replicas=2, minReplicas=1, on="a:0", **OLD), plan(g="- b:0"), ("a b", 0, 900), id="grow"
        ),
        pytest.param(
            gang(on="a:0", **OLD), evicting(move("g", "h", "c:0"), h="a:0123"), ("c", 0, 0), id="move"
        ),
        pytest.param(
            gang(replicas=2, on="a:0 z:0", waited=9, **OLD), plan(g="- b:0"), ("a b", 0, 900), id="mend"
        ),
        pytest.param(
            gang(replicas=2, on="a:0 z:0", overdue=True),
            evicting(preempt("g", "g")),
            ("", 0, None),
            id="release",
        ),
    ],
)
def test_a_plan_is_carried_out(before, planned, after):
    round = cluster(HIGH, before)
    assert closeknit.verify(round, planned)
    assert clocks(apply(round, planned)) == after


def test_a_mended_gang_is_overdue_no_longer_and_one_that_may_never_be_released_stays_so():
    for stated, then in (True, None), (False, False):
        round = cluster(gang(replicas=2, on="a:0 z:0", overdue=stated))
        assert apply(round, plan(g="- b:0")).gangs[0].overdue is then


def test_a_victim_backs_off_until_it_has_waited_for_long_enough():
    lowest = gang("low", gpus=4, priority=-1, on="b:0123", preemptible=True)
    only_a = {"nodeAffinity": None, "nodeSelector": {"only": "a"}}
    nodes = {"a": {"labels": {"only": "a"}}, "c": {"unschedulable": True}, "d": {"unschedulable": True}}
    victim = gang(gpus=4, on="a:0123", preemptible=True)
    round = cluster(gang("h", gpus=4, priority=1, **only_a), victim, lowest, nodes=nodes)
    round = apply(round, closeknit.solve(round, 0))
    assert [closeknit.solve(advance(round, seconds), 0).score.preempted_gpus for seconds in (599, 600)] == [
        0,
        4,
    ]


def test_every_clock_moves():
    round = cluster(
        gang("waits", waited=5, duration=500),
        gang("runs", on="a:0", ranFor=10, duration=500),
        gang("late", on="a:1", duration=50),
        gang("broken", replicas=2, on="a:2 d:0", ranFor=10, duration=500),
        nodes={"d": {"down": True}},
        now="2026-03-01T23:59:00Z",
        evictionAllowance={"perHour": 5, "left": 1, "renewsIn": 160},
        maintenance=[
            {"nodes": "a", "startsIn": 300, "duration": 60},
            {"nodes": "b", "startsIn": 80, "duration": 60},
            {"nodes": "c", "startsIn": 20, "duration": 60},
            {"nodes": "d"},
        ],
    )
    later = advance(round, 100)
    assert [(one.waited, one.ran_for, one.duration) for one in later.gangs] == [
        (105, None, 500),
        (0, 110, 400),
        (0, None, 0),
        (100, 110, 500),
    ]
    windows = [(*one.nodes, one.starts_in, one.duration) for one in later.maintenance]
    assert windows == [("a", 200, 60), ("b", 0, 40), ("d", 0, None)]
    assert later.now == datetime(2026, 3, 2, 0, 0, 40, tzinfo=UTC)
    assert (later.eviction_allowance.pods, later.eviction_allowance.renews_in) == (1, 60)
    assert advance(advance(round, 30), 70) == later and advance(round, 0) == round


def test_the_allowance_is_spent_by_plans_and_renewed_by_time():
    overdue = gang("o", replicas=2, on="b:0 z:0", overdue=True)
    round = cluster(HIGH, overdue, gang(replicas=2, on="a:0 a:1", **OLD), evictionAllowance={"perHour": 3})
    round = apply(round, evicting(preempt("g", "h"), preempt("o", "o"), h="a:0123"))
    assert [advance(round, seconds).eviction_allowance.pods for seconds in (0, 3599, 3600)] == [1, 1, 3]
    assert advance(round, 3 * 3600 + 100).eviction_allowance.renews_in == 3500


@given(tiny_rounds(live=True))
def test_the_next_round_is_valid_and_its_placed_gangs_run(round):
    planned = closeknit.solve(round, 0)
    after = advance(apply(round, planned), 60)
    assert Round.model_validate_json(after.model_dump_json()) == after
    assert all(Standing(after).gangs[one.gang].state == "running" for one in planned.placements)
    assert not [warning for warning in closeknit.verify(after, plan()).warnings if "overfill" in warning]


def test_a_hold_for_some_time_runs_out():
    round = cluster(gang(hold="it may not begin yet", holdUntil={"seconds": 100}))
    assert advance(round, 60).gangs[0].hold_until.seconds == 40
    assert advance(round, 100).gangs[0].hold is None
