import re
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

import closeknit
from closeknit import InputError, Plan, Round
from closeknit.models.units import parse_duration
from tests.check.samples import cluster, evicting, gang, move, plan, pods, preempt
from tests.reference.tiny_rounds import tiny_rounds

NOTHING = Plan(placements=())
SPANS = {
    "options.*",
    "history.*",
    "gangs.minRuntime",
    "gangs.topology.patience",
    "gangs.holdUntil.after.delay",
    "reservations.evictsAfter",
}
"""Lengths of time. Unlike clocks, they stay as they are while time passes."""
CLOCKS = {
    "now": "2026-03-01T00:01:40Z",
    "gangs.waited": 105,
    "gangs.duration": 400,
    "gangs.ranFor": 110,
    "gangs.sinceCheckpoint": 107,
    "gangs.holdUntil.seconds": 200,
    "heldRoom.waited": 101,
    "evictionAllowance.renewsIn": 60,
    "maintenance.startsIn": 0,
    "maintenance.duration": 40,
    "reservations.startsIn": 800,
    "restarts.expiresIn": 80,
}
"""What each reads in `TICKING` 100 s later. Held room has not started, so it only waits."""
TICKING = cluster(
    gang("waits", waited=5, hold="not yet", holdUntil={"seconds": 300}),
    gang("runs", on="a:0", ranFor=10, sinceCheckpoint=7, duration=500),
    now="2026-03-01T00:00:00Z",
    heldRoom=[gang("promised", on="b:0", waited=1)],
    evictionAllowance={"perHour": 5, "renewsIn": 160},
    maintenance=[{"nodes": "c", "startsIn": 80, "duration": 60}],
    reservations=[{"gang": "waits", "nodes": "b", "startsIn": 900}],
    restarts=[{"gang": "gone", "pods": pods("d")}],
)


def within(hint):
    yield hint
    for inner in get_args(hint):
        yield from within(inner)


def time_fields(model, path=""):
    for field in model.model_fields.values():
        parts = [*within(field.annotation), *field.metadata]
        if any(getattr(one, "func", None) is parse_duration or "atetime" in str(one) for one in parts):
            yield path + field.alias
        for inner in {one for one in parts if isinstance(one, type) and issubclass(one, BaseModel)}:
            yield from time_fields(inner, f"{path}{field.alias}.")


def readings(value, path):
    if isinstance(value, list):
        return [found for one in value for found in readings(one, path)]
    return [value] if not path else readings(value[path[0]], path[1:]) if path[0] in value else []


def test_every_time_of_the_format_is_known_to_be_a_clock_or_a_span():
    """For a new one: advance it in `state.transition`, and list it in `CLOCKS`, or else in `SPANS`."""
    found = {re.sub(r"^(options|history)\..*", r"\1.*", path) for path in time_fields(Round)}
    as_gangs = {path.replace("heldRoom.", "gangs.") for path in found}
    assert as_gangs | {"heldRoom.waited"} == SPANS | CLOCKS.keys()


@pytest.mark.parametrize("clock", CLOCKS)
def test_every_clock_advances(clock):
    before, after = (
        readings(one.model_dump(mode="json"), clock.split("."))
        for one in (TICKING, closeknit.apply(TICKING, NOTHING, 100))
    )
    assert CLOCKS[clock] in after and after != before


@given(tiny_rounds(live=True), st.lists(st.integers(0, 4000), min_size=2, max_size=4))
def test_a_loop_gives_valid_rounds_and_time_adds_up(round, pauses):
    def in_force(round):
        """A reservation without nodes only cancels the one before, or has its gang back off."""
        return round.replace(reservations=tuple(one for one in round.reservations if one.nodes))

    for first, second in zip(pauses, reversed(pauses), strict=True):
        planned = closeknit.solve(round, 0)
        in_steps = closeknit.apply(closeknit.apply(round, planned, first), NOTHING, second)
        round = closeknit.apply(round, planned, first + second)
        assert in_force(in_steps) == in_force(round)
        assert Round.model_validate_json(round.model_dump_json()) == round


def test_a_plan_that_breaks_a_rule_is_refused():
    round = cluster(gang("g"), gang("h"))
    twice = closeknit.apply(round, plan(g="a:0")), plan(g="a:0")
    with pytest.raises(InputError, match=r"^plan: cannot be carried out in this round: g breaks whole"):
        closeknit.apply(*twice)
    with pytest.raises(InputError, match=r'^elapsed: "soon" is not a duration'):
        closeknit.apply(round, NOTHING, "soon")


@pytest.mark.parametrize(("saved", "left"), [({}, 1400), ({"sinceCheckpoint": 60}, 560)])
@pytest.mark.parametrize("eviction", [preempt("g", "h"), move("g", "h", "b:0")], ids=["preempt", "move"])
def test_an_evicted_gang_has_its_unsaved_work_to_do_again(eviction, saved, left):
    victim = gang(on="a:0", ranFor=900, duration=500, preemptible=True, movable=True, **saved)
    round = cluster(victim, gang("h", gpus=4, priority=1))
    assert closeknit.apply(round, evicting(eviction, h="a:0123")).gangs[0].duration == left


def test_a_reservation_that_another_tools_plan_leaves_out_holds_until_its_gang_starts():
    round = cluster(gang("g"), gang("h"), reservations=[{"gang": "g", "nodes": "a"}])
    assert closeknit.apply(round, plan(h="b:0")).reservations == round.reservations
    assert not closeknit.apply(round, plan(g="a:0")).reservations


def test_gangs_arrive_and_end_between_rounds():
    round = TICKING.without_gangs(["waits", "gone", "promised"]).with_gangs([gang("new")])
    assert [one.name for one in round.gangs] == ["runs", "new"]
    assert not (round.reservations or round.restarts or round.held_room)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: TICKING.with_gangs([gang("runs")]), 'gangs[0].name: there is already a gang "runs"'),
        (lambda: TICKING.with_gangs([gang(), gang("h", gpus=-1)]), "gangs[1].roles[0].gpus: "),
        (lambda: TICKING.with_gangs([gang(topology={"required": "rack"})]), 'no level "rack"'),
        (lambda: TICKING.with_gangs(gang()), "gangs: must be a list"),
        (lambda: TICKING.without_gangs(["run"]), 'no gang "run". Did you mean "runs"?'),
        (lambda: TICKING.without_gangs("runs"), "names: must be a list"),
    ],
)
def test_a_bad_arrival_or_end_is_refused(change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        change()
