"""Why a plan does what it does with one gang. Every answer comes from solving an edited round.

A *rival* is any other gang that asks for pods: one that waits, is broken or could grow. With no rival, the
gang keeps its rights to preempt and move, and the plan's reservations stay in force. A conflict blames the
running gangs, reservations and maintenance only if the gang's own rules are not enough.
"""

from closeknit.models import InputError, Plan, Round, hostlist
from closeknit.models.arguments import checked
from closeknit.models.errors import unknown
from closeknit.models.words import duration
from closeknit.planning.explain.case import GangCase, new_pods
from closeknit.planning.explain.conflict_set import blocked
from closeknit.planning.explain.document import Explanation, Remedy
from closeknit.planning.explain.evicted import evicted
from closeknit.planning.explain.outcompeted import outcompeted
from closeknit.planning.explain.placed import placed
from closeknit.planning.session import solve

__all__ = ["Explanation", "explain"]


@checked
def explain(
    round: Round,
    gang: str,
    plan: Plan | None = None,
    time_limit: float | str | None = None,
    effort: int = 400,
) -> Explanation:
    """Without a `plan`, the round is solved first, within `time_limit`. Each further solve gets `effort`."""
    if gang not in (names := [one.name for one in round.gangs]):
        raise InputError(unknown("gang", gang, names), code="unknownName")
    case = GangCase(round, gang, plan or solve(round, time_limit), effort)
    eviction = case.outcome.evicted.get(gang)
    if eviction and eviction.for_ != gang:
        return evicted(case, eviction)
    if case.gang.hold and case.standing.state != "running":
        summary = f"It is on hold: {case.gang.hold}."
        return Explanation(gang=gang, fate="blocked", summary=summary, proven=True)
    if case.standing.state == "running" or new_pods(case.plan, gang):
        return placed(case)
    if any(held.gang == gang and held.excess_hops is not None for held in case.plan.reservations):
        return _holding_out(case)
    first = case.fit(case.isolated)
    explanation = outcompeted(case, first) if first.fits else blocked(case, first)
    return explanation.replace(notes=(*explanation.notes, *_meanwhile(case)))


def _holding_out(case: GangCase) -> Explanation:
    hasty = case.round_with(topology=case.gang.topology.replace(patience=0))
    remedy = Remedy(change="set its patience to 0", paths=(case.path("topology", "patience"),))
    summary = "It waits for a tighter place, since it would lose more by running spread out."
    remedies = (remedy,) if case.best(hasty).fits else ()
    return Explanation(
        gang=case.name,
        fate="blocked",
        summary=summary,
        proven=False,
        remedies=remedies,
        notes=tuple(_meanwhile(case)),
    )


def _meanwhile(case: GangCase) -> list[str]:
    """What the plan does for a gang that it does not place."""
    messages = (one.message for one in case.plan.unplaced if one.gang == case.name)
    notes = [f"The plan says: {message}." for message in messages if message]
    if case.name in case.outcome.evicted:
        notes.append(f"It has been broken for {duration(case.gang.waited)}, so the plan releases its pods.")
    for held in case.plan.reservations:
        if held.gang == case.name and held.nodes:
            notes.append(f"The plan reserves {hostlist.compress(held.nodes)} for it.")
    return notes
