"""Which of a plan's new pods can start while its victims still run."""

from closeknit.models import Eviction, Plan, Round
from closeknit.planning.session import Verifier
from closeknit.state.outcome import Outcome, new_places


def awaited_evictions(round: Round, plan: Plan) -> dict[str, list[Eviction]]:
    """For each gang whose new places are not free yet, the evictions that come first. A move awaits itself.

    A victim can be in the way by more than its nodes, such as by a quota, so the verifier decides.
    """
    if not plan.evictions:
        return {}
    outcome, verifier = Outcome(round, plan), Verifier(round)
    blocked = {one.gang for one in plan.evictions if one.action == "move"}
    blocked |= {one.for_ for one in plan.evictions}
    while rest := tuple(one for one in plan.placements if one.gang not in blocked):
        verdict = verifier.verify(Plan(placements=rest, reservations=plan.reservations))
        if verdict.ok:
            break
        names = {one.gang for one in rest}
        blocked |= names & {violation.gang for violation in verdict.violations} or names
    held = [(one, {pod.node for pod in outcome.stopped(one)}) for one in plan.evictions]
    awaited = {}
    for gang, pods in new_places(plan).items():
        if gang in blocked:
            nodes = {pod.node for pod in pods}
            own = [one for one, its in held if gang in (one.gang, one.for_) or not nodes.isdisjoint(its)]
            awaited[gang] = own or list(plan.evictions)
    return awaited
