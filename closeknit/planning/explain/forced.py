"""Plans for the whole round in which one gang is placed, whatever that costs."""

from collections.abc import Iterator

from closeknit.models import Eviction, Placement, Plan
from closeknit.planning.explain.case import GangCase
from closeknit.state.gangs.as_held import as_held
from closeknit.state.outcome import Outcome


def restored(case: GangCase, lone: Plan) -> Plan:
    """The gang's part of a plan made with no rival, in the indexes of the real round.

    Gangs that hold only some of their pods were numbered afresh there, and overdue ones were left out.
    """
    standings, evictions = case.verifier.standing.gangs, []
    for eviction in lone.evictions:
        pods = eviction.pods
        if eviction.gang != case.name:
            indexes: dict[str, list[int]] = {}
            for pod in sorted(standings[eviction.gang].held, key=lambda pod: pod.index):
                indexes.setdefault(pod.role, []).append(pod.index)
            pods = tuple(pod.replace(index=indexes[pod.role][pod.index]) for pod in pods)
        evictions.append(eviction.replace(pods=pods))
    taken = _nodes(lone)
    released = [
        Eviction.parse({"gang": name, "action": "preempt", "for": name})
        for name, standing in standings.items()
        if standing.state == "overdue"
        and name != case.name
        and any(pod.node in taken for pod in standing.held)
    ]
    return Plan(placements=lone.placements, evictions=(*released, *evictions))


def forced(case: GangCase, lone: Plan) -> Iterator[Plan]:
    """Candidates, of which the judge may refuse some. `lone` places the gang and nothing else."""
    yield _spliced(case, lone)
    yield _first_then_the_rest(case, lone)


def _spliced(case: GangCase, lone: Plan) -> Plan:
    """The plan itself, less the gangs that are in the way, so that nothing else differs by chance."""
    plan, taken, evicted = case.plan, _nodes(lone), {one.gang for one in lone.evictions}
    out = {party.gang for party in case.arrivals(taken)} | evicted | {case.name}
    out |= {one.for_ for one in plan.evictions if one.gang in out}
    placements = [one for one in plan.placements if one.gang not in out]
    return _joined(case, lone, placements, [one for one in plan.evictions if one.for_ not in out])


def _first_then_the_rest(case: GangCase, lone: Plan) -> Plan:
    after, settled = Outcome(case.round, lone), {case.name, *(one.gang for one in lone.evictions)}
    pinned = {"preemptible": False, "movable": False}
    gangs = tuple(
        as_held(gang, after.after(gang.name)).replace(**pinned) if gang.name in settled else gang
        for gang in case.round.gangs
        if gang.name not in settled or after.after(gang.name)
    )
    rest = case.trials.best(case.round.replace(gangs=gangs)).plan
    return _joined(case, lone, list(rest.placements), list(rest.evictions))


def _joined(case: GangCase, lone: Plan, placements: list[Placement], evictions: list[Eviction]) -> Plan:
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
    moved = (pod for one in plan.evictions if one.action == "move" for pod in one.pods)
    return {pod.node for one in plan.placements for pod in one.pods} | {pod.node for pod in moved}
