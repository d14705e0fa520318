"""Plans for the whole round in which one gang is placed, whatever that costs."""

from collections.abc import Iterator, Sequence

from closeknit.models import Eviction, Placement, Plan
from closeknit.planning.explain.case import GangCase
from closeknit.state.gangs.as_held import real_indexes
from closeknit.state.outcome import new_places, nodes_of
from closeknit.state.transition import settled


def restored(case: GangCase, lone: Plan) -> Plan:
    """The gang's part of a plan made with no rival, in the indexes of the real round.

    Gangs that hold only some of their pods were numbered afresh there, and overdue ones were left out.
    """
    taken, standings = _nodes(lone), case.standings
    evictions = (
        one if one.gang == case.name else one.replace(pods=real_indexes(one.pods, standings[one.gang].held))
        for one in lone.evictions
    )
    released = (
        Eviction.parse({"gang": name, "action": "preempt", "for": name})
        for name, standing in standings.items()
        if standing.state == "overdue" and name != case.name and not taken.isdisjoint(nodes_of(standing.held))
    )
    return Plan(placements=lone.placements, evictions=(*released, *evictions))


def forced(case: GangCase, lone: Plan) -> Iterator[Plan]:
    """Candidates, of which the verifier may refuse some. `lone` places the gang and nothing else."""
    yield _spliced(case, lone)
    rest = case.best(settled(case.round, lone, preemptible=False, movable=False)).plan
    yield _joined(case, lone, rest.placements, rest.evictions)


def _spliced(case: GangCase, lone: Plan) -> Plan:
    """The plan itself, less the gangs that are in the way, so that nothing else differs by chance."""
    plan, taken, evicted = case.plan, _nodes(lone), {one.gang for one in lone.evictions}
    out = {party.gang for party in case.arrivals(taken)} | evicted | {case.name}
    out |= {one.for_ for one in plan.evictions if one.gang in out}
    placements = [one for one in plan.placements if one.gang not in out]
    return _joined(case, lone, placements, [one for one in plan.evictions if one.for_ not in out])


def _joined(
    case: GangCase, lone: Plan, placements: Sequence[Placement], evictions: Sequence[Eviction]
) -> Plan:
    """Both together, less the other gangs that then break a rule, as by a limit that the gang uses up."""
    while True:
        plan = Plan(
            placements=(*lone.placements, *placements),
            evictions=tuple(sorted([*lone.evictions, *evictions], key=lambda one: one.action == "move")),
            reservations=case.plan.reservations,
        )
        at_fault = {fault.gang for fault in case.verifier.verify(plan).violations}
        out = {one.gang for one in placements if one.gang in at_fault}
        out |= {one.for_ for one in evictions if one.gang in at_fault}
        if not out:
            return plan
        placements = [one for one in placements if one.gang not in out]
        evictions = [one for one in evictions if one.for_ not in out]


def _nodes(plan: Plan) -> set[str]:
    return {pod.node for pods in new_places(plan).values() for pod in pods}
